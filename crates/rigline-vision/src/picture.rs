//! Frames to and from PNG.

use std::io::Cursor;

use fearless_simd::{Level, dispatch};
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

/// The picture and, if it has an alpha channel, whether each pixel is at least half opaque.
pub(crate) fn decode(bytes: &[u8]) -> Result<(Frame, Option<Vec<bool>>), PictureError> {
    let mut decoder = Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(Transformations::normalize_to_color8());
    let header = decoder.read_header_info()?;
    let mut frame = Frame::new(header.width as usize, header.height as usize)?;
    let mut reader = decoder.read_info()?;
    let channels = reader.output_color_type().0.samples();
    let (stride, height) = (frame.width() * channels, frame.height());
    let mut opaque = channels.is_multiple_of(2).then(Vec::new);
    let mut take_row = |y: usize, samples: &[u8]| {
        let pixels = frame.row_mut(y);
        dispatch!(Level::new(), _ => match channels {
            1 => unpack::<1>(samples, pixels),
            2 => unpack::<2>(samples, pixels),
            3 => unpack::<3>(samples, pixels),
            _ => unpack::<4>(samples, pixels),
        });
        if let Some(opaque) = &mut opaque {
            let alphas = samples
                .chunks_exact(channels)
                .map(|sample| sample[channels - 1]);
            opaque.extend(alphas.map(|alpha| alpha >= 128));
        }
    };
    if reader.info().interlaced {
        let mut samples = vec![0; stride * height];
        reader.next_frame(&mut samples)?;
        samples
            .chunks(stride)
            .enumerate()
            .for_each(|(y, row)| take_row(y, row));
    } else {
        // Going row by row spares a second copy of the picture.
        let (mut row, mut y) = (vec![0; stride], 0);
        while reader.read_row(&mut row)?.is_some() {
            take_row(y, &row);
            y += 1;
        }
    }
    Ok((frame, opaque))
}

#[inline(always)]
fn unpack<const CHANNELS: usize>(samples: &[u8], pixels: &mut [u32]) {
    for (pixel, sample) in pixels.iter_mut().zip(samples.as_chunks::<CHANNELS>().0) {
        *pixel = match sample[..] {
            [red, green, blue, ..] => {
                u32::from(red) << 16 | u32::from(green) << 8 | u32::from(blue)
            }
            _ => u32::from(sample[0]) * 0x01_01_01,
        };
    }
}
