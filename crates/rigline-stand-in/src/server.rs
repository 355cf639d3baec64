//! Just enough HTTP, with a thread for each connection.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use serde_json::Value as Json;

/// Listens on a free port of 127.0.0.1 until the process ends.
pub struct Server {
    /// That port.
    pub port: u16,
}

/// What a client sent.
#[derive(Debug, Clone)]
pub struct Request {
    /// Such as `POST`.
    pub verb: String,
    /// With its query.
    pub path: String,
    /// With their names in lower case.
    pub headers: Vec<(String, String)>,
    /// As text.
    pub body: String,
    /// Which of the server's connections it came on, counted from 0.
    pub connection: usize,
}

/// What a server does about a request.
pub enum Reply {
    /// Sends a status, header lines that each end in CRLF, and a body with its length.
    Whole(u16, String, Vec<u8>),
    /// Sends these bytes, and closes the connection.
    Closing(Vec<u8>),
    /// Sends these bytes, and then nothing until the client leaves.
    Stalling(Vec<u8>),
    /// Sends these bytes, and then blanks without end.
    Flooding(Vec<u8>),
}

impl Request {
    /// The last part of the path, such as `GetQuery`.
    pub fn method(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// A header, by its name in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(own, _)| own == name);
        found.map(|(_, value)| value.as_str())
    }

    /// The body, which is null unless it is JSON.
    pub fn json(&self) -> Json {
        serde_json::from_str(&self.body).unwrap_or_default()
    }
}

impl From<Json> for Reply {
    fn from(body: Json) -> Self {
        Self::Whole(200, String::new(), body.to_string().into())
    }
}

impl Server {
    /// Has `answer` deal with one request at a time.
    pub fn start(answer: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        Self::start_through(|stream| stream, answer)
    }

    /// Like [`Server::start`], with a layer such as TLS around each connection.
    pub fn start_through<S: Read + Write + Send + 'static>(
        layer: impl Fn(TcpStream) -> S + Send + 'static,
        answer: impl FnMut(&Request) -> Reply + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("loopback has a free port");
        let port = listener.local_addr().expect("it is bound").port();
        let answer = Arc::new(Mutex::new(answer));
        thread::spawn(move || {
            for (connection, stream) in listener.incoming().flatten().enumerate() {
                let (stream, answer) = (layer(stream), Arc::clone(&answer));
                thread::spawn(move || serve(stream, connection, |request| answer.lock()(request)));
            }
        });
        Self { port }
    }

    /// Its base URL over plain HTTP.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/", self.port)
    }
}

fn serve(
    stream: impl Read + Write,
    connection: usize,
    answer: impl Fn(&Request) -> Reply,
) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    loop {
        let reply = answer(&read(&mut reader, connection)?);
        let stream = reader.get_mut();
        match reply {
            Reply::Whole(status, headers, body) => {
                let head = format!(
                    "HTTP/1.1 {status} -\r\n{headers}Content-Length: {}\r\n\r\n",
                    body.len()
                );
                stream.write_all(&[head.into(), body].concat())?;
            }
            Reply::Closing(bytes) => return stream.write_all(&bytes),
            Reply::Stalling(bytes) => stream.write_all(&bytes)?,
            Reply::Flooding(bytes) => drop(io::copy(&mut bytes.chain(io::repeat(b' ')), stream)?),
        }
    }
}

fn read(reader: &mut impl BufRead, connection: usize) -> io::Result<Request> {
    let mut lines = reader
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty());
    let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)?;
    let mut words = first.split(' ').map(String::from);
    let header = |line: String| {
        line.split_once(": ")
            .map(|(name, value)| (name.to_lowercase(), value.into()))
    };
    let mut request = Request {
        verb: words.next().unwrap_or_default(),
        path: words.next().unwrap_or_default(),
        headers: lines.filter_map(header).collect(),
        body: String::new(),
        connection,
    };
    let length = request
        .header("content-length")
        .and_then(|it| it.parse().ok());
    reader
        .take(length.unwrap_or(0))
        .read_to_string(&mut request.body)?;
    Ok(request)
}
