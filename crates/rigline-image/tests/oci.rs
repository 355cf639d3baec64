//! Container images from every kind of source. Needs e2fsprogs and docker-registry.

mod common;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use common::*;
use rigline_image::{Container, ContainerFault, Error};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tar::EntryType::{Regular, Symlink};
use tempfile::TempDir;

/// A two-layer image in the layout folder `oci`, behind an index that lists another platform first.
struct Sample {
    work: TempDir,
    config: Value,
    layers: [Value; 2],
    manifest: Value,
}

impl Sample {
    fn new() -> Self {
        let work = folder();
        sh(&work, "mkdir -p oci/blobs/sha256");
        let put = |kind: &str, bytes: &[u8]| {
            let hex = hex::encode(Sha256::digest(bytes));
            fs::write(work.path().join("oci/blobs/sha256").join(&hex), bytes).unwrap();
            json!({ "mediaType": format!("application/vnd.oci.image.{kind}"), "digest": format!("sha256:{hex}"), "size": bytes.len() })
        };
        let lower = tar(&[
            (Regular, "etc/passwd", "app:x:7:8::/srv:/bin/sh"),
            (Regular, "etc/gone", "gone"),
            (Regular, "opaque/sub/old", "old"),
            (Symlink, "config", "/etc"),
        ]);
        let upper = tar(&[
            (Regular, "config/.wh.gone", ""),
            (Regular, "opaque/sub/new", "new"),
            (Regular, "opaque/.wh..wh..opq", ""),
        ]);
        let packed = zstd::encode_all(&upper[..], 1).unwrap();
        let layers = [
            put("layer.v1.tar", &lower),
            put("layer.v1.tar+zstd", &packed),
        ];
        let config = json!({
            "architecture": "amd64", "os": "linux",
            "config": { "User": "app", "Entrypoint": ["run"], "Cmd": null, "Env": ["A=b=c"], "WorkingDir": "/made" },
            "rootfs": { "type": "layers", "diff_ids": [layers[0]["digest"], put("", &upper)["digest"]] },
        });
        let config = put("config.v1+json", config.to_string().as_bytes());
        let manifest = json!({ "schemaVersion": 2, "config": config, "layers": layers });
        let manifest = put("manifest.v1+json", manifest.to_string().as_bytes());
        let platforms = [("arm64", &config), ("amd64", &manifest)].map(|(architecture, blob)| {
            let mut blob = blob.clone();
            blob["platform"] = json!({ "os": "linux", "architecture": architecture });
            blob
        });
        let index = |manifests| json!({ "schemaVersion": 2, "manifests": manifests }).to_string();
        let mut inner = put("index.v1+json", index(json!(platforms)).as_bytes());
        inner["annotations"] = json!({ "org.opencontainers.image.ref.name": "v1" });
        fs::write(work.path().join("oci/index.json"), index(json!([inner]))).unwrap();
        Self {
            work,
            config,
            layers,
            manifest,
        }
    }

    fn path(&self, blob: &Value) -> PathBuf {
        self.work.path().join("oci").join(member(blob))
    }

    /// Builds the image, checks it and returns its digest.
    fn check(&self, source: &str) -> Result<String, Error> {
        let folder = self.work.path();
        let container =
            Container::resolve_with(source, folder, Some(&folder.join("config.json")), &ample())?;
        let (_, process) = container.build(&folder.join("image"), &ample())?;
        assert_eq!(
            (process.user.uid, process.user.gid, process.entrypoint),
            (7, 8, vec!["run".into()])
        );
        assert_eq!(process.env[0], ("A".into(), "b=c".into()));
        let read = |path| look(&self.work, &format!("cat {path}"));
        assert_eq!(
            ["etc/gone", "opaque/sub/old", "opaque/sub/new"].map(read),
            ["", "", "new"]
        );
        assert!(look(&self.work, "stat made").contains("directory"));
        Ok(container.digest().into())
    }
}

fn member(blob: &Value) -> String {
    format!(
        "blobs/{}",
        blob["digest"].as_str().unwrap().replace(':', "/")
    )
}

fn fault(result: Result<String, Error>) -> ContainerFault {
    match result {
        Err(Error::Container(fault)) => fault,
        other => panic!("{other:?}"),
    }
}

#[test]
fn folders_and_archives_give_the_same_image() {
    let sample = Sample::new();
    let layers = sample.layers.each_ref().map(member);
    let saved =
        json!([{ "Config": member(&sample.config), "RepoTags": ["app:v1"], "Layers": layers }]);
    fs::write(
        sample.work.path().join("oci/manifest.json"),
        saved.to_string(),
    )
    .unwrap();
    sh(
        &sample.work,
        "tar -C oci -cf oci.tar .; gzip -k oci.tar; tar -C oci -cf saved.tar manifest.json blobs",
    );
    for source in ["oci", "oci.tar:v1"] {
        assert_eq!(sample.check(source).unwrap(), sample.manifest["digest"]);
    }
    assert_eq!(
        sample.check("saved.tar:app:v1").unwrap(),
        sample.config["digest"]
    );
    sample.check("oci.tar.gz").unwrap();
    assert!(matches!(
        fault(sample.check("oci:v2")),
        ContainerFault::NoSuchTag { .. }
    ));
    assert!(matches!(
        fault(sample.check("absent.tar")),
        ContainerFault::NoSuchPath(_)
    ));
}

#[test]
fn every_altered_part_is_caught() {
    let sample = Sample::new();
    for blob in [
        &sample.layers[1],
        &sample.layers[0],
        &sample.config,
        &sample.manifest,
    ] {
        let mut bytes = fs::read(sample.path(blob)).unwrap();
        bytes[20] ^= 1;
        fs::write(sample.path(blob), bytes).unwrap();
        let found = fault(sample.check("oci"));
        assert!(
            matches!(&found, ContainerFault::DigestMismatch { expected, .. } if *expected == blob["digest"]),
            "{found}"
        );
    }
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
fn an_image_is_pulled_from_a_real_registry() {
    let sample = Sample::new();
    let settings =
        "version: 0.1\nstorage: {filesystem: {rootdirectory: store}}\nhttp: {addr: '127.0.0.1:0'}";
    fs::write(sample.work.path().join("settings"), settings).unwrap();
    let mut command = Command::new("docker-registry");
    command
        .args(["serve", "settings"])
        .current_dir(&sample.work)
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    let mut server = Server(command.spawn().expect("install docker-registry"));
    let mut log = BufReader::new(server.0.stderr.take().unwrap())
        .lines()
        .map_while(Result::ok);
    let host = log
        .find_map(|line| {
            Some(
                line.split_once("listening on ")?
                    .1
                    .split('"')
                    .next()?
                    .to_owned(),
            )
        })
        .unwrap();
    std::thread::spawn(|| log.count());

    let agent = ureq::Agent::config_builder()
        .proxy(None)
        .build()
        .new_agent();
    let bytes = |blob| fs::read(sample.path(blob)).unwrap();
    for blob in sample.layers.iter().chain([&sample.config]) {
        let begun = agent
            .post(format!("http://{host}/v2/app/blobs/uploads/"))
            .send_empty()
            .unwrap();
        let upload = agent.put(begun.headers()["location"].to_str().unwrap());
        upload
            .query("digest", blob["digest"].as_str().unwrap())
            .send(bytes(blob))
            .unwrap();
    }
    let tag = agent.put(format!("http://{host}/v2/app/manifests/latest"));
    tag.content_type(sample.manifest["mediaType"].as_str().unwrap())
        .send(bytes(&sample.manifest))
        .unwrap();

    let digest = sample.check(&format!("{host}/app")).unwrap();
    assert_eq!(
        sample.check(&format!("{host}/app@{digest}")).unwrap(),
        sample.manifest["digest"]
    );
    assert!(matches!(
        fault(sample.check(&format!("{host}/app:v2"))),
        ContainerFault::NotFound(_)
    ));
}

/// Serves HTTP on loopback. `answer` gets the path and the `Authorization` header, and gives the
/// status with any headers, and the body.
fn serve(answer: impl Fn(&str, Option<&str>) -> (String, Vec<u8>) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let authorization = head
                .iter()
                .find_map(|line| line.strip_prefix("authorization: "));
            let (status, body) = answer(head[0].split(' ').nth(1).unwrap(), authorization);
            let head = format!(
                "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
                body.len()
            );
            stream
                .write_all(&[head.as_bytes(), &body].concat())
                .unwrap();
        }
    });
    host
}

#[test]
fn a_token_is_earned_with_a_login_and_shown_to_the_registry_alone() {
    let sample = Sample::new();
    let (blobs, manifest) = (
        sample.work.path().join("oci/blobs/sha256"),
        sample.path(&sample.manifest),
    );
    let storage = serve(move |path, authorization| match authorization {
        None => ("200 OK".into(), fs::read(blobs.join(&path[1..])).unwrap()),
        Some(_) => ("400 Leaked".into(), Vec::new()),
    });
    let issuer = serve(|path, authorization| match authorization {
        Some("Basic dTpw") if path.contains("service=mock") => {
            ("200 OK".into(), br#"{"token":"t"}"#.into())
        }
        _ => ("401 No".into(), Vec::new()),
    });
    let registry = serve(move |path, authorization| {
        match (authorization, path.split_once("sha256:")) {
            (Some("Bearer t"), None) => ("200 OK".into(), fs::read(&manifest).unwrap()),
            (Some("Bearer t"), Some((_, hex))) => (
                format!("307 There\r\nLocation: http://{storage}/{hex}"),
                Vec::new(),
            ),
            _ => (
                format!(
                    "401 No\r\nWWW-Authenticate: Bearer realm=\"http://{issuer}/\",service=\"mock\""
                ),
                Vec::new(),
            ),
        }
    });
    let source = format!("{registry}/app");
    assert!(matches!(
        fault(sample.check(&source)),
        ContainerFault::Denied(_)
    ));
    let config = json!({ "auths": { registry: { "auth": "dTpw" } } });
    fs::write(sample.work.path().join("config.json"), config.to_string()).unwrap();
    assert_eq!(sample.check(&source).unwrap(), sample.manifest["digest"]);
}
