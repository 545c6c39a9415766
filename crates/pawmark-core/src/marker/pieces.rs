//! The text of one marker, as it arrives.

use super::Marker;

const MAX_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Pieces {
    text: Vec<u8>,
    is_too_long: bool,
}

impl Pieces {
    pub fn push(&mut self, piece: &[u8]) {
        if self.is_too_long || self.text.len() + piece.len() > MAX_BYTES {
            *self = Self { text: Vec::new(), is_too_long: true };
        } else {
            self.text.extend(piece);
        }
    }

    /// `None` stands for what is not understood, as is all of a text that was too long.
    pub fn messages(&self) -> impl Iterator<Item = Option<Marker>> {
        self.text.split(|byte| *byte == b'\n').map(Marker::parse)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_of_a_text_over_the_limit_is_understood() {
        let mut pieces = Pieces::default();
        pieces.push(b"outputs\npassed\t");
        pieces.push(b"a");
        assert_eq!(pieces.messages().flatten().count(), 2);
        pieces.push(&vec![b'a'; MAX_BYTES]);
        pieces.push(b"outputs");
        assert_eq!(pieces.messages().collect::<Vec<_>>(), [None]);
    }
}
