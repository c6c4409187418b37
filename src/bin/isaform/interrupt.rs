//! Puts off an interrupt until no temporary file exists.

use std::sync::{Once, RwLock, RwLockReadGuard};

/// Those who have a temporary file share it, and an interrupt takes it alone.
static WRITING: RwLock<()> = RwLock::new(());

/// No interrupt ends the process while the result lives.
pub fn hold() -> RwLockReadGuard<'static, ()> {
    prepare();
    WRITING.read().unwrap()
}

/// Call it before starting threads that write files: only later threads leave signals alone.
pub fn prepare() {
    static STARTED: Once = Once::new();
    #[cfg(unix)]
    STARTED.call_once(watch_signals);
}

/// A signal is only delayed and never handled, so the exit status still tells of it, and one that
/// `nohup` has turned off stays off.
#[cfg(unix)]
fn watch_signals() {
    use nix::sys::signal::Signal::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
    use nix::sys::signal::{SigSet, raise};

    // With the last one blocked, a file that outgrows `ulimit -f` is an ordinary error.
    let signals = SigSet::from_iter([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ]);
    let watch = move || {
        while let Ok(signal) = signals.wait() {
            let _alone = WRITING.write();
            _ = raise(signal).and(signals.thread_unblock()).and(signals.thread_block());
        }
    };
    _ = signals.thread_block();
    if std::thread::Builder::new().spawn(watch).is_err() {
        _ = signals.thread_unblock();
    }
}
