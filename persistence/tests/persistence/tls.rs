//! TLS to PostgreSQL. `hostaddr` keeps every host name here on loopback.

use hecaton_persistence::*;

use crate::cluster::Server;
use crate::game::*;
use crate::postgres::sessions;
use crate::scratch::Db;

#[test]
#[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
fn postgres_tls_is_used_and_the_server_is_checked_as_the_url_asks() {
    let (db, authority) = (Db::postgres(), std::env::var("HECATON_POSTGRES_CA").unwrap());
    let encrypted = format!("pg_stat_ssl WHERE ssl AND pid IN (SELECT pid FROM {})", sessions(&db));
    let _plain = Database::open(format!("{}?sslmode=disable", db.location)).unwrap();
    assert_eq!(db.count(&encrypted), 0);
    let by_name = db.location.replace("127.0.0.1", "localhost");
    let checked = format!("sslmode=verify-full&sslrootcert={authority}");
    let urls = [
        db.location.clone(),
        format!("{by_name}?sslmode=require&gssencmode=disable&target_session_attrs=primary"),
        format!("{by_name}?{checked}"),
        format!("{}?sslmode=verify-ca&sslrootcert={authority}", db.location),
    ];
    let _open = urls.map(|url| Database::open(url).unwrap());
    assert_eq!(db.count(&encrypted), 4);

    assert_says(Database::open(format!("{}?{checked}", db.location)), &["not valid for name"]);
    for options in ["sslmode=verify-full", "sslmode=verify-ca", "sslrootcert=system"] {
        assert_says(Database::open(format!("{by_name}?{options}")), &["certificate"]);
    }
    assert_says(Database::open(format!("{by_name}?sslrootcert=absent.pem")), &["absent.pem"]);
}

#[test]
#[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
fn a_postgres_host_that_is_not_local_must_prove_itself_unless_the_url_says_otherwise() {
    let (plain, untrusted) = (Server::new(""), Db::postgres().location);
    for (url, cause) in
        [(plain.url(), "does not support TLS"), (untrusted, "invalid peer certificate")]
    {
        let url = format!("{}?hostaddr=127.0.0.1", url.replace("127.0.0.1", "db.test"));
        assert_says(Database::open(&url), &[cause, "sslrootcert"]);
        Database::open(format!("{url}&sslmode=prefer")).unwrap();
    }
}

#[test]
#[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
fn a_self_signed_postgres_server_is_its_own_root_and_can_ask_for_ours() {
    let server = Server::new(
        "certify() {
             openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \\
                 -subj /CN=$2 -keyout $1.key -out $1.crt
         }
         certify server db.test; certify impostor db.test; certify client hecaton
         echo 'hostssl all all 127.0.0.1/32 cert' >pg_hba.conf
         printf \"ssl = on\\nssl_ca_file = 'client.crt'\\n\" >>postgresql.conf",
    );
    let url = |host: &str, root: &str| {
        let url = server.url().replace("127.0.0.1", host);
        format!("{url}?hostaddr=127.0.0.1&sslrootcert={}", server.file(root))
    };
    let ours =
        format!("&sslcert={}&sslkey={}", server.file("client.crt"), server.file("client.key"));
    Database::open(url("db.test", "server.crt") + &ours).unwrap();
    Database::open(url("other.test", "server.crt") + &ours + "&sslmode=verify-ca").unwrap();
    assert_says(Database::open(url("other.test", "server.crt") + &ours), &["not valid for name"]);
    assert_says(
        Database::open(url("db.test", "impostor.crt") + &ours),
        &["invalid peer certificate"],
    );
    assert_says(Database::open(url("db.test", "server.crt")), &["client certificate"]);
}
