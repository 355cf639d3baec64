//! The cookies of one identity at one origin.

use cookie::Cookie;
use cookie::time::OffsetDateTime;

use super::address::{Address, without_query};

/// Past this many, the oldest goes.
const MOST_COOKIES: usize = 100;

#[derive(Default)]
pub(super) struct Jar(Vec<Kept>);

struct Kept {
    cookie: Cookie<'static>,
    path: String,
    expires: Option<OffsetDateTime>,
}

impl Jar {
    /// Takes a `Set-Cookie` header of the reply to a request for `path`.
    pub fn store(&mut self, header: &str, address: &Address, path: &str) {
        let is_own = |domain: &str| {
            format!(".{}", address.host()).ends_with(&format!(".{}", domain.to_ascii_lowercase()))
        };
        let cookie = Cookie::parse(header.to_owned()).ok();
        let Some(cookie) = cookie.filter(|it| it.domain().is_none_or(is_own)) else {
            return;
        };
        let folder = without_query(path).rsplit_once('/').map_or("", |it| it.0);
        let path = cookie.path().filter(|it| it.starts_with('/'));
        let lifetime = (cookie.max_age()).map(|age| OffsetDateTime::now_utc().saturating_add(age));
        let kept = Kept {
            path: path.unwrap_or(folder).trim_end_matches('/').to_owned(),
            expires: lifetime.or(cookie.expires_datetime()),
            cookie,
        };
        let is_same =
            |old: &&mut Kept| old.cookie.name() == kept.cookie.name() && old.path == kept.path;
        match self.0.iter_mut().find(is_same) {
            Some(old) => *old = kept,
            None => self.0.push(kept),
        }
        self.0.drain(..self.0.len().saturating_sub(MOST_COOKIES));
    }

    /// The `Cookie` header for a request, if it has one.
    pub fn header(&mut self, address: &Address, path: &str) -> Option<String> {
        let now = OffsetDateTime::now_utc();
        self.0
            .retain(|kept| kept.expires.is_none_or(|end| end > now));
        let applies = |kept: &&Kept| {
            let rest = without_query(path).strip_prefix(&kept.path);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
                && (address.is_secure() || kept.cookie.secure() != Some(true))
        };
        let pairs = self.0.iter().filter(applies);
        let pairs = Vec::from_iter(pairs.map(|kept| kept.cookie.stripped().to_string()));
        (!pairs.is_empty()).then(|| pairs.join("; "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cookies_heed_path_domain_security_and_expiry() {
        let (mut jar, address) = (Jar::default(), Address::parse("http://a.app.test").unwrap());
        for header in [
            "first=0",
            "wide=1; Path=/; Domain=.app.test; HttpOnly",
            "first=2",
            "beside=1; Path=/sho",
            "foreign=1; Domain=pp.test",
            "secure=1; Secure",
            "gone=1",
            "gone=; Expires=Thu, 01 Jan 1970 00:00:00 GMT",
            "brief=1; Max-Age=0",
            "nonsense",
        ] {
            jar.store(header, &address, "/shop/GetQuery");
        }
        assert_eq!(jar.header(&address, "/shop/X").unwrap(), "first=2; wide=1");
        assert_eq!(jar.header(&address, "/other").unwrap(), "wide=1");
    }
}
