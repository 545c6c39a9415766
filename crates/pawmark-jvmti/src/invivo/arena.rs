//! The memory of the copies of direct buffers. The JDK's own would count against production's limit
//! until a collection. It is never freed, since a test may have kept a buffer.

#[derive(Default)]
pub struct Arena {
    start: usize,
    size: usize,
    used: usize,
}

const ALIGNMENT: usize = 16;

impl Arena {
    /// The address of so many bytes, which are the caller's until `reset`.
    pub fn take(&mut self, bytes: usize) -> usize {
        let bytes = bytes.max(1).next_multiple_of(ALIGNMENT);
        if self.used + bytes > self.size {
            // By doubling, all earlier blocks together stay smaller than this one.
            let size = (self.size * 2).max(self.used + bytes);
            let block = vec![0u128; size / ALIGNMENT].leak();
            *self = Self { start: block.as_mut_ptr() as usize, size, used: 0 };
        }
        self.used += bytes;
        self.start + self.used - bytes
    }

    pub fn reset(&mut self) {
        self.used = 0;
    }
}
