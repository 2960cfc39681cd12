//! Comparing a picture with its reference.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

/// The least distance in CIELAB that an eye notices.
const VISIBLE: f32 = 2.3;

/// The CIELAB coordinates of an sRGB colour.
fn lab(colour: [u8; 3]) -> [f32; 3] {
    /// From linear sRGB to XYZ, relative to the white of daylight.
    const TO_XYZ: [[f32; 3]; 3] =
        [[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0177, 0.1095, 0.8728]];
    let linear = colour
        .map(|it| f32::from(it) / 255.0)
        .map(|it| if it > 0.04045 { ((it + 0.055) / 1.055).powf(2.4) } else { it / 12.92 });
    let [x, y, z] = TO_XYZ
        .map(|row| row.iter().zip(linear).map(|(weight, it)| weight * it).sum::<f32>())
        .map(|it| if it > 0.008856 { it.cbrt() } else { 7.787 * it + 16.0 / 116.0 });
    [116.0 * y - 16.0, 500.0 * (x - y), 200.0 * (y - z)]
}

/// The width, and the red, green and blue of each pixel.
fn read(path: &str) -> Result<(u32, Vec<[u8; 3]>)> {
    let file = File::open(path).with_context(|| format!("cannot read {path}"))?;
    let mut decoder = png::Decoder::new(BufReader::new(file));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info()?;
    let mut samples = vec![0; reader.output_buffer_size().context("the picture is too large")?];
    let frame = reader.next_frame(&mut samples)?;
    let pixels =
        samples.chunks(frame.color_type.samples()).filter_map(|it| it.first_chunk().copied());
    Ok((frame.width, pixels.collect()))
}

/// Holds a picture to a file of rules, of which only the share of visibly different pixels is known.
pub fn compare(actual: &str, reference: &str, rules: &Path) -> Result<()> {
    let rules = std::fs::read_to_string(rules)?;
    let words = Vec::from_iter(
        rules.lines().flat_map(|line| line.split('#').next()).flat_map(str::split_whitespace),
    );
    let ["---", "-", "Type:", "PixelPercent", "Val:", allowed, "..."] = words[..] else {
        bail!("cannot judge by other rules than `PixelPercent`");
    };
    let ((width, actual), (expected_width, expected)) = (read(actual)?, read(reference)?);
    ensure!(
        width == expected_width && actual.len() == expected.len(),
        "the pictures differ in size"
    );
    let differs = |(one, other): &(&[u8; 3], &[u8; 3])| {
        let squares =
            lab(**one).into_iter().zip(lab(**other)).map(|(one, other)| (one - other).powi(2));
        one != other && squares.sum::<f32>().sqrt() > VISIBLE
    };
    let percent =
        100.0 * actual.iter().zip(&expected).filter(differs).count() as f64 / actual.len() as f64;
    ensure!(percent <= allowed.parse()?, "{percent:.2}% of the pixels differ");
    Ok(())
}
