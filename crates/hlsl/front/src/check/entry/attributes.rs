//! The attributes of an entry point, by its stage.

use warpline_diagnostics::Span;
use warpline_shader_ir::{Domain, EntryPoint, Partitioning, Scalar, Stage, Topology, WaveSize};

use crate::ast::{self, Attribute};
use crate::check::Checker;
use crate::check::attributes::{find, is_pixel_mode, string_argument};
use crate::report::{Result, error, fail, unsupported};

fn choice<T: Copy>(attribute: &Attribute, choices: &[(&str, T)]) -> Result<T> {
    let (text, span) = string_argument(attribute)?;
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
    let names = || Vec::from_iter(choices.iter().map(|(name, _)| *name)).join(", ");
    found.map_or_else(|| fail(span, format!("expected one of {}", names())), |found| Ok(found.1))
}

impl<'a> Checker<'a, '_> {
    /// Gives the name of a hull shader's patch function.
    pub(super) fn entry_attributes(
        &mut self,
        entry: &mut EntryPoint,
        source: &'a ast::Function<'a>,
    ) -> Result<Option<(&'a str, Span)>> {
        let (stage, profile) = (entry.stage, self.options.profile);
        let attribute = |name| find(source.attributes, None, name);
        let required = |name, arguments| {
            attribute(name).ok_or_else(|| {
                let message = format!("a {} shader needs `[{name}({arguments})]`", stage.name());
                error(source.name.span, message)
                    .note(format!("the profile is {profile}; choose another with `-T`"))
            })
        };
        if stage.has_groups() {
            entry.threads = self.group_size(required("numthreads", "x, y, z")?, stage)?;
        }
        for (name, applies) in [
            ("numthreads", stage.has_groups()),
            ("earlydepthstencil", stage == Stage::Pixel),
            ("instance", stage == Stage::Geometry),
        ] {
            if let Some(stray) = attribute(name).filter(|_| !applies) {
                self.report.warn(
                    "ignored-attributes",
                    stray.name.span,
                    format!("`{name}` means nothing in {profile}"),
                );
            }
        }
        entry.wave_size = attribute("WaveSize").map(|it| self.wave_size(it, stage)).transpose()?;
        if let Some(planes) = attribute("clipplanes") {
            return unsupported(planes.name.span, "clipplanes", "Direct3D 9 clip planes");
        }
        if let Some(root_signature) = attribute("RootSignature") {
            let (text, span) = string_argument(root_signature)?;
            entry.root_signature = Some((text.to_owned(), span));
        }
        entry.early_depth_stencil =
            stage == Stage::Pixel && attribute("earlydepthstencil").is_some();
        entry.waves_include_helpers = attribute("WaveOpsIncludeHelperLanes").is_some();
        for mode in source
            .attributes
            .iter()
            .filter(|it| it.namespace == Some("vk") && is_pixel_mode(it.name.text))
        {
            if stage != Stage::Pixel {
                return fail(mode.name.span, "this attribute is for pixel shaders");
            }
            entry.vulkan_modes.push(mode.name.text.to_owned());
        }

        let primitives = &mut entry.primitives;
        if matches!(stage, Stage::Hull | Stage::Domain) {
            let domains = [
                ("tri", Domain::Triangles),
                ("quad", Domain::Quads),
                ("isoline", Domain::Isolines),
            ];
            primitives.domain = choice(required("domain", "\"tri\"")?, &domains)?;
        }
        match stage {
            Stage::Geometry => {
                primitives.output_vertices =
                    self.count(required("maxvertexcount", "n")?, 1, 1024)?;
                primitives.instances = attribute("instance").map_or(Ok(1), |it| {
                    self.count(it, 1, if self.options.spirv { u32::MAX } else { 32 })
                })?;
            }
            Stage::Mesh => {
                let topologies = [
                    ("line", Topology::Lines),
                    ("triangle", Topology::Triangles),
                    ("point", Topology::Points),
                ];
                let known = &topologies[..if self.options.spirv { 3 } else { 2 }];
                primitives.topology = choice(required("outputtopology", "\"triangle\"")?, known)?;
            }
            Stage::Hull => {
                use Partitioning::*;
                let kinds = [
                    ("integer", Integer),
                    ("pow2", PowerOfTwo),
                    ("fractional_odd", FractionalOdd),
                    ("fractional_even", FractionalEven),
                ];
                primitives.partitioning = choice(required("partitioning", "\"integer\"")?, &kinds)?;
                let topologies = [
                    ("line", (Topology::Lines, false)),
                    ("point", (Topology::Points, false)),
                    ("triangle_cw", (Topology::Triangles, false)),
                    ("triangle_ccw", (Topology::Triangles, true)),
                ];
                // In Vulkan the domain alone decides between lines and triangles.
                let topologies = match primitives.domain {
                    _ if self.options.spirv => &topologies[..],
                    Domain::Isolines => &topologies[..2],
                    _ => &topologies[1..],
                };
                (primitives.topology, primitives.counterclockwise) =
                    choice(required("outputtopology", "\"triangle_cw\"")?, topologies)?;
                primitives.output_vertices =
                    self.count(required("outputcontrolpoints", "n")?, 0, 32)?;
                primitives.largest_factor =
                    attribute("maxtessfactor").map(|it| self.largest_factor(it)).transpose()?;
                return string_argument(required("patchconstantfunc", "\"name\"")?).map(Some);
            }
            _ => {}
        }
        Ok(None)
    }

    fn count(&mut self, attribute: &'a Attribute<'a>, least: u32, most: u32) -> Result<u32> {
        match self.number_arguments(attribute, 1..=1)?[0] {
            count if (least..=most).contains(&count) => Ok(count),
            _ => fail(
                attribute.name.span,
                format!("`{}` must be from {least} to {most}", attribute.name.text),
            ),
        }
    }

    fn largest_factor(&mut self, attribute: &'a Attribute<'a>) -> Result<u32> {
        let arguments = self.expressions(attribute.arguments)?;
        match arguments.first().and_then(|argument| argument.constants()) {
            Some([factor]) if (1.0..=64.0).contains(&factor.to_float()) => {
                Ok(factor.convert(Scalar::F32).bits as u32)
            }
            _ => fail(attribute.name.span, "`maxtessfactor` must be a constant from 1 to 64"),
        }
    }

    fn group_size(&mut self, threads: &'a Attribute<'a>, stage: Stage) -> Result<[u32; 3]> {
        let size = self.number_arguments(threads, 3..=3)?;
        let total = size.iter().fold(1u32, |total, &size| total.saturating_mul(size));
        // Vulkan leaves the size of a mesh or amplification group to the device.
        let (most, most_in_z) =
            if stage == Stage::Compute || self.options.spirv { (1024, 64) } else { (128, 128) };
        if !(1..=most).contains(&total) || size[2] > most_in_z {
            return fail(
                threads.name.span,
                format!("a group must have from 1 to {most} threads, and at most {most_in_z} in z"),
            );
        }
        Ok([size[0], size[1], size[2]])
    }

    fn wave_size(&mut self, attribute: &'a Attribute<'a>, stage: Stage) -> Result<WaveSize> {
        let (sizes, span) = (self.number_arguments(attribute, 1..=3)?, attribute.name.span);
        if sizes.iter().any(|size| !size.is_power_of_two() || !(4..=128).contains(size)) {
            return fail(span, "`WaveSize` must be a power of two from 4 to 128");
        }
        if self.options.profile.minor < 6 || stage != Stage::Compute {
            return fail(span, "`WaveSize` needs a compute shader of Shader Model 6.6");
        }
        if sizes.len() > 1 && self.options.profile.minor < 8 {
            return fail(span, "a range in `WaveSize` needs Shader Model 6.8");
        }
        let (least, most) = (sizes[0], sizes.get(1).copied().unwrap_or(sizes[0]));
        let size = WaveSize { least, most, preferred: sizes.get(2).copied() };
        if !size.allows(size.preferred.unwrap_or(most)) {
            return fail(
                span,
                "write `WaveSize(least, most)`, and perhaps last a preferred size in that range",
            );
        }
        Ok(WaveSize { preferred: size.preferred.filter(|_| least < most), ..size })
    }
}
