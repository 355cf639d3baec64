//! Frames to and from PNG.

use std::io::Cursor;

use png::{ColorType, Compression, Decoder, Encoder, Transformations};

use crate::Frame;
use crate::frame::LONGEST_SIDE;

/// Why bytes are not a usable picture.
#[derive(Debug, thiserror::Error)]
pub enum PictureError {
    /// The bytes are not a PNG, or a damaged one.
    #[error("not a valid PNG: {0}")]
    Png(#[from] png::DecodingError),
    /// The picture is empty or too large.
    #[error("the picture is {width}x{height}, but each side must have 1 to {LONGEST_SIDE} pixels")]
    #[allow(missing_docs)]
    Size { width: usize, height: usize },
    /// A reference picture would match anything.
    #[error("every pixel is transparent, so there is nothing to look for")]
    Transparent,
}

impl Frame {
    /// Decodes a PNG of any colour type. Transparency is dropped.
    pub fn from_png(bytes: &[u8]) -> Result<Self, PictureError> {
        decode(bytes).map(|(frame, _)| frame)
    }

    /// Encodes the frame as a PNG.
    pub fn to_png(&self) -> Vec<u8> {
        let mut samples = Vec::with_capacity(self.width() * self.height() * 3);
        for pixel in self.rows_of(self.bounds()).flatten() {
            samples.extend_from_slice(&pixel.to_be_bytes()[1..]);
        }
        let mut bytes = Vec::new();
        let mut encoder = Encoder::new(&mut bytes, self.width() as u32, self.height() as u32);
        encoder.set_color(ColorType::Rgb);
        encoder.set_compression(Compression::Fast);
        let written = encoder
            .write_header()
            .and_then(|mut writer| writer.write_image_data(&samples));
        written.expect("a frame has a valid size, and memory takes any write");
        bytes
    }
}

/// The picture, and for each pixel whether it is at least half opaque.
pub(crate) fn decode(bytes: &[u8]) -> Result<(Frame, Vec<bool>), PictureError> {
    let mut decoder = Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(Transformations::normalize_to_color8());
    let header = decoder.read_header_info()?;
    let mut frame = Frame::new(header.width as usize, header.height as usize)?;
    let mut reader = decoder.read_info()?;
    let channels = reader.output_color_type().0.samples();
    let mut samples = vec![0; frame.width() * frame.height() * channels];
    reader.next_frame(&mut samples)?;

    for (y, row) in samples.chunks(frame.width() * channels).enumerate() {
        for (pixel, sample) in frame.row_mut(y).iter_mut().zip(row.chunks_exact(channels)) {
            *pixel = match *sample {
                [red, green, blue, ..] => u32::from_be_bytes([0, red, green, blue]),
                _ => u32::from(sample[0]) * 0x01_01_01,
            };
        }
    }
    let opaque = match channels {
        2 | 4 => samples
            .chunks(channels)
            .map(|sample| sample[channels - 1] >= 128)
            .collect(),
        _ => vec![true; frame.width() * frame.height()],
    };
    Ok((frame, opaque))
}
