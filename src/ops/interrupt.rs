//! Ctrl-C, and the SIGTERM with which CI cancels a job. The first press stops work that can clean up after itself; any other ends the process.

use std::sync::{
    Mutex, Once, PoisonError,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use anyhow::{Result, anyhow};
use tokio::sync::oneshot;

/// What a shell gives for a program that Ctrl-C has ended.
pub const EXIT_CODE: u8 = 130;

static WAS_PRESSED: AtomicBool = AtomicBool::new(false);
static STOPPABLE: Mutex<Vec<oneshot::Sender<()>>> = Mutex::new(Vec::new());

#[derive(Clone, Copy)]
pub enum Response {
    CleaningUp,
    Exiting,
}

pub fn was_pressed() -> bool {
    WAS_PRESSED.load(SeqCst)
}

#[cfg(unix)]
async fn requested() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut termination = signal(SignalKind::terminate())?;
    tokio::select! {
        pressed = tokio::signal::ctrl_c() => pressed,
        _ = termination.recv() => Ok(()),
    }
}

#[cfg(not(unix))]
async fn requested() -> std::io::Result<()> {
    tokio::signal::ctrl_c().await
}

/// Only the first call counts. It has a thread of its own, since the main one may be blocked on a prompt or on stdin.
pub fn listen(announce: fn(Response)) {
    static STARTED: Once = Once::new();
    let respond = async move {
        while requested().await.is_ok() {
            let mut stoppable = std::mem::take(&mut *STOPPABLE.lock().unwrap_or_else(PoisonError::into_inner));
            stoppable.retain(|work| !work.is_closed());
            if WAS_PRESSED.swap(true, SeqCst) || stoppable.is_empty() {
                announce(Response::Exiting);
                std::process::exit(EXIT_CODE.into());
            }
            announce(Response::CleaningUp);
            // The outermost, which drops the others.
            let _ = stoppable.swap_remove(0).send(());
        }
    };
    // Without the thread, Ctrl-C ends the process as it ends any other.
    STARTED.call_once(|| {
        let runtime = || tokio::runtime::Builder::new_current_thread().enable_io().build();
        let _ = std::thread::Builder::new().spawn(move || runtime().map(|runtime| runtime.block_on(respond)));
    });
}

/// Ends with an error when the user presses Ctrl-C, so that the caller can clean up.
pub async fn unless_interrupted<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    listen(|_| {});
    let (stop, stopped) = oneshot::channel();
    STOPPABLE.lock().unwrap_or_else(PoisonError::into_inner).push(stop);
    tokio::select! {
        // A terminal interrupts Helm too, whose failure is then no news.
        biased;
        Ok(()) = stopped => Err(anyhow!("Interrupted.")),
        result = work => result,
    }
}
