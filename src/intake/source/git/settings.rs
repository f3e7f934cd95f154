//! libgit2's process-wide settings.
#![allow(unsafe_code)]

use git2::opts;

/// For `git://`, which libgit2 carries itself.
const CONNECT_MILLISECONDS: i32 = 20_000;
const SILENCE_MILLISECONDS: i32 = 90_000;

/// Call before any other use of libgit2.
pub fn apply() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        // SAFETY: these write globals of libgit2. Every way into it passes this `Once` first, so nothing reads them yet.
        unsafe {
            // None of the three can fail.
            let _ = opts::set_server_connect_timeout_in_milliseconds(CONNECT_MILLISECONDS);
            let _ = opts::set_server_timeout_in_milliseconds(SILENCE_MILLISECONDS);
            // On a cluster the students own their repositories. Git refuses those because their configuration can
            // name programs to run; the grader runs none.
            let _ = opts::set_verify_owner_validation(false);
            for (scheme, transport) in super::transport::SCHEMES {
                // It fails only for a scheme that is already registered.
                let _ = git2::transport::register(scheme, transport);
            }
        }
    });
}
