use super::web::{Answer, Authority, Host, proxy};
use super::*;
use grade::internals::util::http::{Options, basic};

/// Serves `repository` to the given login only. Its API knows nothing.
fn private(authority: &Authority, repository: &Repository, user: &str, password: &str) -> Host {
    let (path, login) = (repository.0.clone(), basic(user, password));
    Host::start(Some(authority), move |request| match request.authorization == login {
        _ if request.target.starts_with("/api/") => Answer::Status(404),
        true => Answer::Repository(path.clone()),
        false => Answer::Status(401),
    })
}

fn public(authority: Option<&Authority>, repository: &Repository) -> Host {
    let path = repository.0.clone();
    Host::start(authority, move |_| Answer::Repository(path.clone()))
}

fn host_is(course: &Course, host: &Host) {
    course.settings(hours_ago(-9), &format!("host = {{ kind = 'gitea', url = '{}' }}", host.url));
}

fn collect_trusting(course: &Course, authority: &Authority, address: &str) -> Ran {
    collect(course, address, &[("SSL_CERT_FILE", &authority.certificate), ("GITEA_TOKEN", "t0ken")])
}

#[test]
fn a_host_is_read_only_if_its_certificate_is_trusted() {
    let (course, ana, first) = course();
    let authority = Authority::new(&course.path("tls"));
    let host = public(Some(&authority), &ana);
    let address = format!("{}/cuda/ana.git", host.url);
    let stranger = Authority::new(&course.path("other"));
    assert_has(&complaint(collect_trusting(&course, &stranger, &address)), &["certificate", "SSL_CERT_FILE"]);
    assert!(host.requests().is_empty());
    assert_collected(&course, collect_trusting(&course, &authority, &address), &first);

    // The second fetch has to negotiate, in several rounds.
    (0..45).for_each(|_| drop(ana.git(&["commit", "--allow-empty", "-m", "More"])));
    let second = ana.commit(&[("kernel.cu", &format!("{RIGHT}// 2"))]);
    assert_collected(&course, collect_trusting(&course, &authority, &address), &second);
    ana.git(&["reset", "--hard", &first]);
    ana.git(&["reflog", "expire", "--expire=now", "--all"]);
    ana.git(&["gc", "--prune=now"]);
    let third = ana.commit(&[("kernel.cu", &format!("{RIGHT}// 3"))]);
    assert_collected(&course, collect_trusting(&course, &authority, &address), &third);
}

#[test]
fn the_login_is_the_addresss_the_token_or_a_helpers() {
    for (in_address, user, password) in [("ana:p%40ss@", "ana", "p@ss"), ("", "oauth2", "t0ken"), ("", "tom", "st0red")]
    {
        let (course, ana, commit) = course();
        let authority = Authority::new(&course.path("tls"));
        let host = private(&authority, &ana, user, password);
        host_is(&course, &host);
        course.write("home/.gitconfig", "[credential]\nhelper = store\n");
        course.write("home/.git-credentials", &host.url.replace("://", "://tom:st0red@"));
        let address = format!("{}/cuda/ana.git", host.url.replace("://", &format!("://{in_address}")));
        assert_collected(&course, collect_trusting(&course, &authority, &address), &commit);
        assert_nowhere(&course.path("collected"), password);
    }
}

#[test]
fn the_token_follows_a_redirection_only_on_its_own_server() {
    let (course, ana, commit) = course();
    let authority = Authority::new(&course.path("tls"));
    let other = private(&authority, &ana, "oauth2", "t0ken");
    let (path, elsewhere) = (ana.0.clone(), other.url.clone());
    let own = Host::start(Some(&authority), move |request| match &request.target {
        target if target.starts_with("/api/") => Answer::Status(404),
        _ if request.authorization != basic("oauth2", "t0ken") => Answer::Status(401),
        target if target.contains("/left") => Answer::Redirect(format!("{elsewhere}{target}")),
        target if target.contains("/old") => Answer::Redirect(target.replace("/old", "/new")),
        _ => Answer::Repository(path.clone()),
    });
    host_is(&course, &own);
    for address in [format!("{}/cuda/left.git", own.url), format!("{}/cuda/ana.git", other.url)] {
        assert_has(&complaint(collect_trusting(&course, &authority, &address)), &["none of your credentials"]);
    }
    assert_eq!(Vec::from_iter(other.requests().into_iter().map(|it| it.authorization)), ["", ""]);
    assert_collected(&course, collect_trusting(&course, &authority, &format!("{}/cuda/old.git", own.url)), &commit);
}

#[test]
fn a_redirection_may_lead_to_https_but_not_away_from_it() {
    let (course, ana, commit) = course();
    let authority = Authority::new(&course.path("tls"));
    let (plain, secure) = (public(None, &ana), public(Some(&authority), &ana));
    let leading = |authority, to: &Host| {
        let to = to.url.clone();
        Host::start(authority, move |request| Answer::Redirect(format!("{to}{}", request.target))).url + "/cuda/ana"
    };
    assert_has(&complaint(collect_trusting(&course, &authority, &leading(Some(&authority), &plain))), &["not https"]);
    assert!(plain.requests().is_empty());
    assert_collected(&course, collect_trusting(&course, &authority, &leading(None, &secure)), &commit);
}

#[test]
fn what_is_no_repository_is_asked_for_once() {
    let (course, ..) = course();
    let host =
        Host::start(None, |request| if request.target.contains("gone") { Answer::Status(404) } else { Answer::Page });
    for (name, cause) in [("gone", "404"), ("page", "not a git server's")] {
        let ran = collect(&course, &format!("{}/cuda/{name}", host.url), &[]);
        assert_has(&complaint(ran), &[cause, "the one to clone"]);
    }
    assert_eq!(host.requests().len(), 2);
}

#[test]
fn gits_own_proxy_and_insteadof_are_used() {
    let (course, ana, commit) = course();
    let authority = Authority::new(&course.path("tls"));
    let host = private(&authority, &ana, "ci", "j0b");
    let (proxy, asked) = proxy(&host);
    let with_login = host.url.replace("://", "://ci:j0b@");
    let config =
        format!("[http \"{}\"]\nproxy = {proxy}\n[url \"{with_login}/\"]\ninsteadOf = git@127.0.0.1:\n", host.url);
    course.write("home/.gitconfig", &config);
    assert_collected(&course, collect_trusting(&course, &authority, "git@127.0.0.1:cuda/ana.git"), &commit);
    assert_eq!(asked.lock().unwrap().len(), host.requests().len());
}

#[test]
fn the_other_schemes_proxy_is_not_used() {
    let (course, ana, commit) = course();
    let host = public(None, &ana);
    let (proxy, asked) = proxy(&host);
    let mut variables = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"].map(|name| (name, "")).to_vec();
    variables.push(("HTTPS_PROXY", proxy.as_str()));
    let address = format!("{}/cuda/ana.git", host.url).replace("127.0.0.1", "localhost");
    assert_collected(&course, collect(&course, &address, &variables), &commit);
    assert!(asked.lock().unwrap().is_empty());
}

#[test]
fn the_schemes_proxy_variable_wins() {
    let (course, ana, commit) = course();
    let host = public(None, &ana);
    let (proxy, asked) = proxy(&host);
    // `NO_PROXY` exempts 127.0.0.1, but not its other name.
    let variables = [("http_proxy", &*proxy), ("ALL_PROXY", &proxy.replace("http", "socks5"))];
    let address = format!("{}/cuda/ana.git", host.url);
    assert_collected(&course, collect(&course, &address, &variables), &commit);
    assert!(asked.lock().unwrap().is_empty());
    std::fs::remove_dir_all(course.path("collected")).unwrap();
    assert_collected(&course, collect(&course, &address.replace("127.0.0.1", "localhost"), &variables), &commit);
    assert_has(&asked.lock().unwrap()[0], &["CONNECT localhost:"]);
}

#[test]
fn a_history_over_the_limit_is_cut_off() {
    let root = tempfile::tempdir().unwrap();
    let ana = Repository::new(root.path().join("ana"), "dev");
    ana.commit(&[("a.cu", &noise(1 << 20))]);
    let mut selection = selection(root.path());
    selection.limits.repository_bytes = 200_000;
    let refusal = fetch(format!("{}/cuda/ana.git", public(None, &ana).url), &selection).unwrap_err();
    assert_has(&refusal.to_string(), &["too large"]);
}

#[test]
fn pips_options_decide_whom_an_agent_trusts() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str| Some(folder.path().join(name));
    let (authority, _) = (Authority::new(folder.path()), Authority::new(&folder.path().join("other")));
    let host = Host::start(Some(&authority), |_| Answer::Page);
    let direct = || Options { proxy: Some(String::new()), ..Options::default() };
    let reaches = |options: Options| options.agent(&host.url).unwrap().get(&host.url).call().is_ok();
    assert!(reaches(Options { certificates: file("ca.pem"), ..direct() }));
    assert!(!reaches(Options { certificates: file("other/ca.pem"), ..direct() }));
    assert!(reaches(Options { accepts_any_certificate: true, ..direct() }));

    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    let [fitting, unfitting] = ["host.key", "ca.key"].map(|key| read("host.pem") + &read(key));
    write(folder.path(), &[("fitting.pem", &fitting), ("unfitting.pem", &unfitting)]);
    assert!(reaches(Options { certificates: file("ca.pem"), client_certificate: file("fitting.pem"), ..direct() }));
    let refusal = |options: Options| options.agent(&host.url).unwrap_err().what;
    assert_has(&refusal(Options { client_certificate: file("unfitting.pem"), ..direct() }), &["the key in"]);
    assert_has(&refusal(Options { certificates: file("ca.key"), ..direct() }), &["holds no PEM certificate"]);
    assert_has(&refusal(Options { proxy: Some("socks5://127.0.0.1".into()), ..direct() }), &["no http://"]);
}
