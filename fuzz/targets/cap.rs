//! Makes an outsize allocation a finding. libFuzzer's own limit works only with a sanitizer.

use std::alloc::{GlobalAlloc, Layout, System};

const MOST_BYTES: usize = 256 << 20;

struct Capped;

#[global_allocator]
static ALLOCATOR: Capped = Capped;

// SAFETY: it hands each call on to the system's allocator, or fails as any allocator may.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > MOST_BYTES {
            std::ptr::null_mut()
        } else {
            unsafe { System.alloc(layout) }
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
