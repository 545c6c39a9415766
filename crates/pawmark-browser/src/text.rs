//! Places in a text. V8 and source maps count in UTF-16.

pub struct Text {
    /// The offset of each line.
    starts: Vec<u32>,
    /// After each wide letter: the bytes so far, and the offset.
    shifts: Vec<(u32, u32)>,
    pub length: u32,
}

impl Text {
    /// `None` if it has a line break that some tools count and others do not.
    pub fn of(text: &str) -> Option<Self> {
        let (mut starts, mut shifts, mut length) = (vec![0], Vec::new(), 0);
        for (byte, letter) in text.char_indices() {
            length += letter.len_utf16() as u32;
            match letter {
                '\n' => starts.push(length),
                '\u{2028}' | '\u{2029}' => return None,
                '\r' if !text[byte..].starts_with("\r\n") => return None,
                _ if letter.is_ascii() => {}
                _ => shifts.push(((byte + letter.len_utf8()) as u32, length)),
            }
        }
        Some(Self { starts, shifts, length })
    }

    pub fn offset_of_byte(&self, byte: u32) -> u32 {
        let before = &self.shifts[..self.shifts.partition_point(|(bytes, _)| *bytes <= byte)];
        before.last().map_or(byte, |(bytes, offset)| offset + (byte - bytes))
    }

    /// Both count from zero.
    pub fn offset(&self, line: u32, column: u32) -> Option<u32> {
        let offset = self.starts.get(line as usize)?.checked_add(column)?;
        let next = self.starts.get(line as usize + 1).copied().unwrap_or(self.length + 1);
        (offset < next).then_some(offset)
    }

    /// From one.
    pub fn line(&self, offset: u32) -> u32 {
        self.starts.partition_point(|start| *start <= offset) as u32
    }
}
