//! Seeded interruptions of an uninstall. `cargo xtask interrupt` runs many.

use std::{
    process::Stdio,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst},
    },
};

use crate::{
    removal_faults::{UNINSTALL, install},
    support::{
        Helm, Sandbox,
        charts::{config_map, owned_by, secret},
        eventually, items,
        proxy::{Answer, Proxy},
    },
};

/// About as many writes as the uninstall makes, with Helm's, and so the moments to choose from.
const WRITES: usize = 16;
const AT_ONCE: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Kill,
    /// The status, and for how many requests.
    Errors(u16, usize),
    SecondUninstall,
}

/// Runs an uninstall that meets the fault after that many writes, and then runs it again. Says whether it came so far.
fn interrupt_and_rerun(sandbox: &Sandbox, fault: Fault, moment: usize) -> bool {
    // This machine's records of a cluster go by its address, so every run goes through the proxy.
    let uninstall = format!("{UNINSTALL} --kubeconfig proxy.kubeconfig --timeout 30s");
    let is_over = Arc::new(AtomicBool::new(false));
    let has_ended = is_over.clone();
    let (writes, failed, has_struck) = (AtomicUsize::new(0), AtomicUsize::new(0), Arc::new(AtomicBool::new(false)));
    let (struck, second) = (has_struck.clone(), Arc::new(Mutex::new(None)));
    let (command, started) = (Mutex::new(Some(sandbox.command(&uninstall))), second.clone());
    let _proxy = Proxy::start(sandbox, move |request| {
        let is_write = !request.starts_with("GET") && !request.contains("/leases");
        let so_far = writes.fetch_add(usize::from(is_write), SeqCst) + usize::from(is_write);
        if so_far <= moment || has_ended.load(SeqCst) {
            return Answer::Forward;
        }
        struck.store(true, SeqCst);
        match fault {
            Fault::Kill => return Answer::Hang,
            Fault::Errors(status, count) if failed.fetch_add(1, SeqCst) < count => return Answer::Status(status),
            Fault::Errors(..) => {}
            Fault::SecondUninstall => {
                if let Some(mut command) = command.lock().unwrap().take() {
                    *started.lock().unwrap() = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok();
                }
            }
        }
        Answer::Forward
    });
    let mut first = sandbox.command(&uninstall);
    let mut first = first.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    if fault == Fault::Kill {
        eventually("it ends or is held", || has_struck.load(SeqCst) || first.try_wait().unwrap().is_some());
        first.kill().unwrap();
    }
    first.wait().unwrap();
    second.lock().unwrap().take().map(|mut second| second.wait().unwrap());
    is_over.store(true, SeqCst);
    // Another test shows that a rerun outwaits a dead process's lock.
    sandbox.ok("kubectl delete -n @ lease/dunnage.lock.a --ignore-not-found");
    sandbox.ok(&uninstall);
    has_struck.load(SeqCst)
}

/// Says whether the fault struck.
fn round(seed: u64) -> Option<bool> {
    let mut random = fastrand::Rng::with_seed(seed);
    let errors = Fault::Errors(random.choice([403, 429, 500, 503]).unwrap(), random.choice([1, 5, 40]).unwrap());
    let (fault, moment) = ([Fault::Kill, errors, Fault::SecondUninstall][seed as usize % 3], random.usize(..WRITES));
    let sandbox = Sandbox::new(random.choice(Helm::BOTH).unwrap())?;
    eprintln!("seed {seed} in {}: {fault:?} after {moment} writes", sandbox.tag);
    sandbox.apply(&secret("bystander", ""));
    let before = sandbox.listing();
    install(&sandbox);
    sandbox.apply_as("@-operator", &config_map("@", "owned", &owned_by(&sandbox.get("-n @ things.@.test/one"))));
    let has_struck = interrupt_and_rerun(&sandbox, fault, moment);
    sandbox.assert_as_before(&before, &[]);
    let files = walkdir::WalkDir::new(sandbox.path(".home/dunnage")).into_iter().flatten();
    let backups = files.filter(|file| file.file_name().to_string_lossy().starts_with("dunnage-backup-"));
    let newest = backups.map(walkdir::DirEntry::into_path).max().unwrap();
    let backup: serde_json::Value = serde_json::from_slice(&std::fs::read(newest).unwrap()).unwrap();
    let saved: Vec<_> = ["installed", "items"].iter().flat_map(|list| items(&backup[list])).collect();
    for name in ["one", "owned", "made", "operator", "sh.helm.release.v1.a.v1"] {
        assert!(saved.iter().any(|object| object["metadata"]["name"] == name), "seed {seed}: {name} is not saved");
    }
    Some(has_struck)
}

#[test]
fn each_seeded_interruption_converges_on_a_rerun_with_one_whole_backup() {
    let wanted: usize = std::env::var("DUNNAGE_TEST_ROUNDS").map_or(3, |rounds| rounds.parse().unwrap());
    let (next, struck) = (AtomicU64::new(0), AtomicUsize::new(0));
    let play = || {
        // An uninstall may end before its moment, and that round does not count.
        while struck.fetch_update(SeqCst, SeqCst, |count| (count < wanted).then_some(count + 1)).is_ok() {
            while round(next.fetch_add(1, SeqCst)) == Some(false) {}
        }
    };
    std::thread::scope(|scope| (0..AT_ONCE).for_each(|_| drop(scope.spawn(play))));
    eprintln!("{wanted} interruptions converged, in {} rounds", next.into_inner());
}
