//! How the allocator treats large blocks.

/// Once it has freed one large block, glibc puts the next ones in its heap, where they stay resident after they
/// are freed. Naming its own default turns that off, which saves a fifth of the memory on 100,000 tests.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code)]
pub fn return_large_blocks_when_freed() {
    // SAFETY: it takes two integers, and `main` calls it before any other thread starts.
    unsafe { nix::libc::mallopt(nix::libc::M_MMAP_THRESHOLD, 128 << 10) };
}

/// Only glibc has this setting.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn return_large_blocks_when_freed() {}
