//! Private keys in each form that people have them in. The simulator checks the signature.

use std::fs;
use std::path::Path;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regrant_testcontainers::snowflake::Authenticator;

use crate::account::PASSWORD;
use crate::connecting::Desk;

/// What `openssl` prints for these arguments.
pub fn openssl(folder: &Path, arguments: &str) -> Vec<u8> {
    let output = Command::new("openssl")
        .args(arguments.split(' '))
        .current_dir(folder)
        .output()
        .expect("install openssl, or run ./scripts/test");
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "openssl {arguments}: {errors}");
    output.stdout
}

/// The user `ci`, whose key is in `key.pem`.
struct Keyholder {
    desk: Desk,
    pem: String,
}

impl Keyholder {
    async fn new() -> Self {
        let desk = Desk::new("").await;
        let pem = openssl(desk.folder(), "genpkey -algorithm RSA");
        fs::write(desk.folder().join("key.pem"), &pem).unwrap();
        let public = openssl(desk.folder(), "rsa -in key.pem -pubout -outform DER");
        let user = format!(
            "CREATE USER ci TYPE = SERVICE RSA_PUBLIC_KEY = '{}'",
            STANDARD.encode(public)
        );
        desk.account.execute(&user).unwrap();
        let pem = String::from_utf8(pem).unwrap();
        Self { desk, pem }
    }

    /// The key, as an `openssl` command converts it.
    fn converted(&self, command: &str) -> Vec<u8> {
        let arguments = format!("{command} -in key.pem -passout pass:{PASSWORD}");
        openssl(self.desk.folder(), &arguments)
    }

    /// The key in PKCS#1 DER, which is what its PKCS#8 wraps behind a header of fixed length.
    fn pkcs1(&self) -> Vec<u8> {
        self.converted("pkcs8 -topk8 -nocrypt -outform DER")[26..].to_vec()
    }

    /// Saves a key, and gives the file's path as TOML.
    fn save(&self, contents: &[u8]) -> String {
        let path = self.desk.folder().join("saved");
        fs::write(&path, contents).unwrap();
        format!("'{}'", path.display())
    }

    async fn logs_in(&self, lines: &str, variables: &[(&str, &str)]) {
        let login = self.desk.login(lines, variables).await;
        assert_eq!(login.authenticator, Authenticator::KeyPair);
    }

    async fn logs_in_with_file(&self, contents: &[u8]) {
        let lines = format!("private_key_file = {}", self.save(contents));
        self.logs_in(&lines, &[("PRIVATE_KEY_PASSPHRASE", PASSWORD)])
            .await;
    }
}

fn pem_of(label: &str, der: &[u8]) -> String {
    pem::encode(&pem::Pem::new(label, der))
}

#[tokio::test]
async fn each_form_of_key_file_logs_in() {
    let holder = Keyholder::new().await;
    for command in [
        "pkcs8 -topk8 -v2 des3 -v2prf hmacWithSHA1",
        "pkcs8 -topk8 -v2 des3",
        "pkcs8 -topk8 -v2 aes-256-cbc",
        "pkcs8 -topk8 -v2 aes-128-cbc -outform DER",
        "pkcs8 -topk8 -nocrypt -outform DER",
    ] {
        println!("{command}");
        holder.logs_in_with_file(&holder.converted(command)).await;
    }
    let pkcs1 = holder.pkcs1();
    holder.logs_in_with_file(&pkcs1).await;
    let pkcs1_pem = pem_of("RSA PRIVATE KEY", &pkcs1);
    holder.logs_in_with_file(pkcs1_pem.as_bytes()).await;
}

#[tokio::test]
async fn a_key_logs_in_however_it_was_saved() {
    let holder = Keyholder::new().await;
    let pem = &holder.pem;
    let public = String::from_utf8(holder.converted("rsa -pubout")).unwrap();
    for text in [
        format!("\u{feff}{}", pem.replace('\n', "\r\n")),
        format!("Bag Attributes\n  localKeyID: 01\n{public}{pem}\nMade in March.\n"),
        pem.replace('\n', "\n\n    "),
        pem.replace('\n', "\\n"),
        pem.replace('\n', " "),
    ] {
        holder.logs_in_with_file(text.as_bytes()).await;
    }
    // Windows PowerShell's `>` writes UTF-16.
    let mut wide = Vec::new();
    for unit in format!("\u{feff}{pem}").encode_utf16() {
        wide.extend(unit.to_le_bytes());
    }
    holder.logs_in_with_file(&wide).await;
}

#[tokio::test]
async fn a_connection_gives_a_key_under_any_clients_names() {
    let holder = Keyholder::new().await;
    let base64 = STANDARD.encode(holder.converted("pkcs8 -topk8 -nocrypt -outform DER"));
    let locked = holder.save(&holder.converted("pkcs8 -topk8 -v2 aes-256-cbc"));
    for lines in [
        format!("private_key = '{base64}'"),
        format!("private_key_raw = '''{}'''\npassword = 'x'", holder.pem),
        format!("private_key_path = {locked}\nprivate_key_passphrase = '{PASSWORD}'"),
        format!("private_key_file = {locked}\nprivate_key_file_pwd = '{PASSWORD}'"),
        format!("privateKeyFile = {locked}\nprivate_key_password = '{PASSWORD}'"),
    ] {
        holder.logs_in(&lines, &[]).await;
    }
    // The variable's key takes the place of the file, and the token names the bare account.
    let lines = "account = 'xy12345.us-east-2.aws'\nprivate_key_file = 'gone.p8'";
    let variable = "SNOWFLAKE_CONNECTIONS_DEFAULT_PRIVATE_KEY";
    holder.logs_in(lines, &[(variable, &holder.pem)]).await;
}

#[tokio::test]
async fn a_key_that_cannot_be_used_is_explained_and_not_shown() {
    let holder = Keyholder::new().await;
    let Keyholder { desk, pem } = &holder;
    let middle = pem.lines().nth(5).unwrap();
    let elliptic = "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256";
    let old_header = "RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n";
    let locked = holder.converted("pkcs8 -topk8 -v2 aes-256-cbc");
    let cases: Vec<(Vec<u8>, &str)> = vec![
        (Vec::new(), "is empty"),
        (pem[..900].into(), "damaged or incomplete"),
        (pem.replace(middle, "").into(), "damaged or incomplete"),
        (holder.converted("rsa -pubout"), "a public key"),
        (openssl(desk.folder(), elliptic), "not an RSA key"),
        (pem_of("OPENSSH PRIVATE KEY", b"x").into(), "ssh-keygen"),
        (locked, "with this passphrase"),
        (
            holder.converted("pkcs8 -topk8 -v1 PBE-SHA1-3DES"),
            "encrypt it again",
        ),
        (
            pem.replacen("PRIVATE KEY-----", old_header, 1).into(),
            "encrypt it again",
        ),
        (
            openssl(desk.folder(), "genpkey -algorithm RSA"),
            "JWT token is invalid",
        ),
    ];
    for (contents, says) in cases {
        let lines = format!("private_key_file = {}", holder.save(&contents));
        let error = desk
            .refusal(&lines, &[("PRIVATE_KEY_PASSPHRASE", "wrong")])
            .await;
        assert!(error.contains(says), "{says}: {error}");
        assert!(!error.contains(middle), "{error}");
    }
    for key in [pem.clone(), STANDARD.encode(holder.pkcs1())] {
        let lines = format!("private_key_file = '''{key}'''");
        let error = desk.refusal(&lines, &[]).await;
        assert!(error.contains("instead of a file's path"), "{error}");
        assert!(!error.contains(&key[100..130]), "{error}");
    }
}
