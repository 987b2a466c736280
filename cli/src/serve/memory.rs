/// After freeing one large block, glibc keeps the next ones in each thread's own heap for good.
/// With a fixed threshold, the copies of a large email go back to the system.
pub fn give_back_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "it takes no pointer, and locks the heap itself")]
    unsafe {
        nix::libc::mallopt(nix::libc::M_MMAP_THRESHOLD, 1 << 20);
    }
}
