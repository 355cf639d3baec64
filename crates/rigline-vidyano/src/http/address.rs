//! A server's base URL, and the redirects that stay with it.

use std::net::IpAddr;

use ureq::http::Uri;

use super::Fault;

pub(super) struct Address {
    origin: Origin,
    /// It ends in a slash.
    folder: String,
}

#[derive(PartialEq, Eq)]
struct Origin {
    is_secure: bool,
    host: String,
    /// Unless it is the scheme's own.
    port: Option<u16>,
}

impl Origin {
    fn of(uri: &Uri) -> Option<Self> {
        let (is_secure, usual_port) = match uri.scheme_str()? {
            "http" => (false, 80),
            "https" => (true, 443),
            _ => return None,
        };
        // This leaves out a user's name, and a port that is no number.
        let (host, authority) = (uri.host()?, uri.authority()?.as_str());
        let port = match authority.strip_prefix(host)? {
            "" => usual_port,
            port => port.strip_prefix(':')?.parse().ok()?,
        };
        (!host.is_empty()).then(|| Self {
            is_secure,
            host: host.to_ascii_lowercase(),
            port: (port != usual_port).then_some(port),
        })
    }
}

impl Address {
    pub fn parse(url: &str) -> Result<Self, Fault> {
        let uri =
            (url.trim().replace(' ', "%20").parse::<Uri>().ok()).filter(|it| it.query().is_none());
        let address = uri.and_then(|uri| {
            let folder = format!("{}/", uri.path().trim_end_matches('/'));
            Origin::of(&uri).map(|origin| Self { origin, folder })
        });
        address.ok_or(Fault {
            message: "The app's address is not a plain http or https URL.".into(),
            hint: "Write it as https://host[:port]/path, with no user's name and no query.",
        })
    }

    pub fn is_secure(&self) -> bool {
        self.origin.is_secure
    }

    pub fn host(&self) -> &str {
        &self.origin.host
    }

    pub fn is_loopback(&self) -> bool {
        let ip = self.host().trim_matches(['[', ']']).parse::<IpAddr>();
        self.host() == "localhost" || ip.is_ok_and(|ip| ip.is_loopback())
    }

    pub fn path_of(&self, method: &str) -> String {
        [&self.folder, method].concat()
    }

    /// `path` is empty or starts with a slash, so the URL is always of this origin.
    pub fn url_of(&self, path: &str) -> String {
        let scheme = if self.is_secure() { "https" } else { "http" };
        let port = self.origin.port.map(|port| format!(":{port}"));
        format!(
            "{scheme}://{}{}{path}",
            self.host(),
            port.unwrap_or_default()
        )
    }

    /// The path that a redirect from `from` leads to. Every request carries a password or a token,
    /// so another origin is refused.
    pub fn follow(&self, from: &str, location: &str) -> Result<String, Fault> {
        let location = location.split('#').next().unwrap_or_default();
        let page = without_query(location);
        let url = if location.starts_with("//") {
            [if self.is_secure() { "https:" } else { "http:" }, location].concat()
        } else if location.starts_with('/') {
            return Ok(location.into());
        } else if page.split('/').next().is_some_and(|it| it.contains(':')) {
            location.into()
        } else {
            return Ok(relative(without_query(from), location));
        };
        match url.parse::<Uri>() {
            Ok(uri) if Origin::of(&uri).as_ref() == Some(&self.origin) => {
                let query = uri.query().map(|query| format!("?{query}"));
                Ok([uri.path(), &query.unwrap_or_default()].concat())
            }
            _ => Err(Fault {
                message: format!("The server redirects to {page}, which is another origin."),
                hint: "Credentials are not sent there. If the app has moved, give its new address.",
            }),
        }
    }
}

pub(super) fn without_query(path: &str) -> &str {
    path.split_once('?').map_or(path, |(path, _)| path)
}

fn relative(from: &str, mut location: &str) -> String {
    let parent = |path| str::rsplit_once(path, '/').map_or("", |(folder, _)| folder);
    if without_query(location).is_empty() {
        return [from, location].concat();
    }
    let mut folder = parent(from);
    while let Some((step @ ("." | ".."), rest)) = location.split_once('/') {
        folder = if step == "." { folder } else { parent(folder) };
        location = rest;
    }
    format!("{folder}/{location}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn followed(location: &str) -> Option<String> {
        let address = Address::parse("https://App.test:443/a/b").unwrap();
        let path = address.follow(&address.path_of("GetQuery"), location);
        path.ok().map(|path| address.url_of(&path))
    }

    #[test]
    fn redirects_resolve_against_the_request() {
        for (location, path) in [
            ("/x?y=1#z", "/x?y=1"),
            ("x", "/a/b/x"),
            ("../../../x", "/x"),
            ("?to=http://b", "/a/b/GetQuery?to=http://b"),
            ("//app.test/x", "/x"),
            ("https://app.test:443", "/"),
        ] {
            assert_eq!(followed(location), Some(format!("https://app.test{path}")));
        }
        for other in [
            "http://app.test/",
            "//app.test:444/",
            "https://app.test@b.test/",
        ] {
            assert_eq!(followed(other), None);
        }
    }

    #[test]
    fn only_plain_urls_are_addresses() {
        for url in [
            "app.test",
            "ftp://a.test",
            "http://u:p@a.test",
            "http://a.test:99999",
            "http://a.test/?x",
        ] {
            assert!(Address::parse(url).is_err(), "{url}");
        }
    }

    proptest! {
        #[test]
        fn no_redirect_leaves_the_origin(location in r"(https?:|//|[/\\.@:?#]|app\.test|b\.test|443){0,8}") {
            let url = followed(&location);
            prop_assert!(url.is_none_or(|url| url.starts_with("https://app.test/")));
        }
    }
}
