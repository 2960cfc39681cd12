//! The optional features of a Vulkan device: which it has, and which a shader needs.

use std::ffi::{CStr, CString};

use ash::vk;
use spirv::Capability;

use super::module::Module;

/// SPIR-V extensions that need a device extension, with the Vulkan 1.x that includes it, if any.
const SPIRV_EXTENSIONS: &[(&CStr, &CStr, Option<u32>)] = &[
    (c"SPV_KHR_maximal_reconvergence", ash::khr::shader_maximal_reconvergence::NAME, None),
    (c"SPV_KHR_quad_control", ash::khr::shader_quad_control::NAME, None),
    (c"SPV_KHR_compute_shader_derivatives", c"VK_KHR_compute_shader_derivatives", None),
    (c"SPV_NV_compute_shader_derivatives", ash::nv::compute_shader_derivatives::NAME, None),
    (c"SPV_NV_shader_subgroup_partitioned", ash::nv::shader_subgroup_partitioned::NAME, None),
    (c"SPV_EXT_shader_image_int64", ash::ext::shader_image_atomic_int64::NAME, None),
    (c"SPV_EXT_shader_atomic_float_add", ash::ext::shader_atomic_float::NAME, None),
    (c"SPV_EXT_shader_stencil_export", ash::ext::shader_stencil_export::NAME, None),
    (c"SPV_KHR_fragment_shader_barycentric", ash::khr::fragment_shader_barycentric::NAME, None),
    (c"SPV_EXT_mesh_shader", ash::ext::mesh_shader::NAME, None),
    (c"SPV_KHR_ray_query", ash::khr::ray_query::NAME, None),
    (c"SPV_KHR_ray_tracing", ash::khr::ray_tracing_pipeline::NAME, None),
    (c"SPV_KHR_shader_clock", ash::khr::shader_clock::NAME, None),
    (c"SPV_KHR_fragment_shading_rate", ash::khr::fragment_shading_rate::NAME, None),
    (c"SPV_EXT_fragment_shader_interlock", ash::ext::fragment_shader_interlock::NAME, None),
    (c"SPV_EXT_fragment_fully_covered", ash::ext::conservative_rasterization::NAME, None),
    (c"SPV_KHR_post_depth_coverage", ash::ext::post_depth_coverage::NAME, None),
    (c"SPV_EXT_shader_atomic_float_min_max", ash::ext::shader_atomic_float2::NAME, None),
    (c"SPV_KHR_subgroup_rotate", ash::khr::shader_subgroup_rotate::NAME, None),
    (c"SPV_KHR_cooperative_matrix", ash::khr::cooperative_matrix::NAME, None),
    (c"SPV_KHR_ray_tracing_position_fetch", ash::khr::ray_tracing_position_fetch::NAME, None),
    (c"SPV_GOOGLE_decorate_string", ash::google::decorate_string::NAME, None),
    (c"SPV_GOOGLE_hlsl_functionality1", ash::google::hlsl_functionality1::NAME, None),
    (c"SPV_GOOGLE_user_type", ash::google::user_type::NAME, None),
    (c"SPV_KHR_non_semantic_info", ash::khr::shader_non_semantic_info::NAME, Some(3)),
    (c"SPV_KHR_integer_dot_product", ash::khr::shader_integer_dot_product::NAME, Some(3)),
    (
        c"SPV_EXT_demote_to_helper_invocation",
        ash::ext::shader_demote_to_helper_invocation::NAME,
        Some(3),
    ),
    (c"SPV_KHR_terminate_invocation", ash::khr::shader_terminate_invocation::NAME, Some(3)),
];

const FOR_SCENES: [&CStr; 2] =
    [ash::khr::acceleration_structure::NAME, ash::khr::deferred_host_operations::NAME];
/// These build on what Vulkan 1.2 includes.
const AFTER_VULKAN_1_2: [&CStr; 6] = [
    ash::khr::ray_tracing_position_fetch::NAME,
    ash::ext::mesh_shader::NAME,
    ash::khr::ray_query::NAME,
    ash::khr::ray_tracing_pipeline::NAME,
    ash::khr::acceleration_structure::NAME,
    ash::khr::fragment_shading_rate::NAME,
];

/// Every feature that a shader can use, as the device reports it. All that it has are enabled.
#[derive(Default)]
pub(super) struct Features {
    /// The 1.x of the Vulkan version in use.
    pub minor_version: u32,
    pub extensions: Vec<CString>,
    pub subgroup_operations: vk::SubgroupFeatureFlags,
    pub core: vk::PhysicalDeviceFeatures,
    pub version_1_1: vk::PhysicalDeviceVulkan11Features<'static>,
    pub version_1_2: vk::PhysicalDeviceVulkan12Features<'static>,
    pub version_1_3: vk::PhysicalDeviceVulkan13Features<'static>,
    pub robustness: vk::PhysicalDeviceRobustness2FeaturesEXT<'static>,
    reconvergence: vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR<'static>,
    quad_control: vk::PhysicalDeviceShaderQuadControlFeaturesKHR<'static>,
    derivatives: vk::PhysicalDeviceComputeShaderDerivativesFeaturesNV<'static>,
    image_int64: vk::PhysicalDeviceShaderImageAtomicInt64FeaturesEXT<'static>,
    atomic_float: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>,
    atomic_extremes: vk::PhysicalDeviceShaderAtomicFloat2FeaturesEXT<'static>,
    rotate: vk::PhysicalDeviceShaderSubgroupRotateFeaturesKHR<'static>,
    matrices: vk::PhysicalDeviceCooperativeMatrixFeaturesKHR<'static>,
    position_fetch: vk::PhysicalDeviceRayTracingPositionFetchFeaturesKHR<'static>,
    streams: vk::PhysicalDeviceTransformFeedbackFeaturesEXT<'static>,
    maintenance: vk::PhysicalDeviceMaintenance5FeaturesKHR<'static>,
    barycentric: vk::PhysicalDeviceFragmentShaderBarycentricFeaturesKHR<'static>,
    mesh: vk::PhysicalDeviceMeshShaderFeaturesEXT<'static>,
    scenes: vk::PhysicalDeviceAccelerationStructureFeaturesKHR<'static>,
    ray_query: vk::PhysicalDeviceRayQueryFeaturesKHR<'static>,
    ray_tracing: vk::PhysicalDeviceRayTracingPipelineFeaturesKHR<'static>,
    clock: vk::PhysicalDeviceShaderClockFeaturesKHR<'static>,
    shading_rate: vk::PhysicalDeviceFragmentShadingRateFeaturesKHR<'static>,
    interlock: vk::PhysicalDeviceFragmentShaderInterlockFeaturesEXT<'static>,
    dot_product: vk::PhysicalDeviceShaderIntegerDotProductFeatures<'static>,
    demote: vk::PhysicalDeviceShaderDemoteToHelperInvocationFeatures<'static>,
    terminate: vk::PhysicalDeviceShaderTerminateInvocationFeatures<'static>,
}

impl Features {
    pub fn new(minor_version: u32, offered: &[vk::ExtensionProperties]) -> Self {
        let for_shaders = SPIRV_EXTENSIONS
            .iter()
            .filter(|(_, _, included)| included.is_none_or(|minor| minor_version < minor))
            .map(|&(_, name, _)| name);
        let extensions = for_shaders
            .chain([
                ash::ext::robustness2::NAME,
                ash::khr::portability_subset::NAME,
                ash::ext::transform_feedback::NAME,
            ])
            .chain(FOR_SCENES)
            // With this, points are one pixel wide as in Direct3D, unless a shader says otherwise.
            .chain((minor_version >= 3).then_some(ash::khr::maintenance5::NAME))
            .filter(|name| minor_version >= 2 || !AFTER_VULKAN_1_2.contains(name))
            .filter(|&name| offered.iter().any(|offer| offer.extension_name_as_c_str() == Ok(name)))
            .map(CStr::to_owned)
            .collect();
        Features { minor_version, extensions, ..Features::default() }
    }

    pub fn has_extension(&self, name: &CStr) -> bool {
        self.extensions.iter().any(|extension| **extension == *name)
    }

    /// Links the structures that the device knows, to be queried or enabled.
    pub fn chain(&mut self) -> vk::PhysicalDeviceFeatures2<'_> {
        let mut chain = vk::PhysicalDeviceFeatures2::default().features(self.core);
        macro_rules! link {
            ($($field:ident if $known:expr;)*) => {
                let mut known = [$($known),*].into_iter();
                $(
                    self.$field.p_next = std::ptr::null_mut();
                    if known.next() == Some(true) {
                        chain = chain.push_next(&mut self.$field);
                    }
                )*
            };
        }
        link! {
                    version_1_1 if self.minor_version >= 2;
                    version_1_2 if self.minor_version >= 2;
                    version_1_3 if self.minor_version >= 3;
                    robustness if self.has_extension(ash::ext::robustness2::NAME);
                    reconvergence if self.has_extension(ash::khr::shader_maximal_reconvergence::NAME);
                    quad_control if self.has_extension(ash::khr::shader_quad_control::NAME);
                    derivatives if self.has_extension(ash::nv::compute_shader_derivatives::NAME)
                        || self.has_extension(c"VK_KHR_compute_shader_derivatives");
                    image_int64 if self.has_extension(ash::ext::shader_image_atomic_int64::NAME);
                    atomic_float if self.has_extension(ash::ext::shader_atomic_float::NAME);
                    atomic_extremes if self.has_extension(ash::ext::shader_atomic_float2::NAME);
                    rotate if self.has_extension(ash::khr::shader_subgroup_rotate::NAME);
                    matrices if self.has_extension(ash::khr::cooperative_matrix::NAME);
                    position_fetch if self.has_extension(ash::khr::ray_tracing_position_fetch::NAME);
                    streams if self.has_extension(ash::ext::transform_feedback::NAME);
        maintenance if self.has_extension(ash::khr::maintenance5::NAME);
        barycentric if self.has_extension(ash::khr::fragment_shader_barycentric::NAME);
                    mesh if self.has_extension(ash::ext::mesh_shader::NAME);
                    scenes if self.has_extension(ash::khr::acceleration_structure::NAME);
                    ray_query if self.has_extension(ash::khr::ray_query::NAME);
                    ray_tracing if self.has_extension(ash::khr::ray_tracing_pipeline::NAME);
                    clock if self.has_extension(ash::khr::shader_clock::NAME);
                    shading_rate if self.has_extension(ash::khr::fragment_shading_rate::NAME);
                    interlock if self.has_extension(ash::ext::fragment_shader_interlock::NAME);
                    dot_product if self.has_extension(ash::khr::shader_integer_dot_product::NAME);
                    demote if self.has_extension(ash::ext::shader_demote_to_helper_invocation::NAME);
                    terminate if self.has_extension(ash::khr::shader_terminate_invocation::NAME);
                }
        chain
    }

    /// The names of what `module` needs and the device lacks.
    pub fn lacking(&self, module: &Module) -> Vec<String> {
        let mut lacking = Vec::new();
        let newest_spirv = [0, 3, 5, 6][self.minor_version as usize];
        if module.version > (1, newest_spirv) {
            lacking.push(format!("SPIR-V {}.{}", module.version.0, module.version.1));
        }
        for &(spirv_name, name, included) in SPIRV_EXTENSIONS {
            if module.extensions.iter().any(|extension| **extension == *spirv_name)
                && included.is_none_or(|minor| self.minor_version < minor)
                && !self.has_extension(name)
            {
                lacking.push(name.to_string_lossy().into_owned());
            }
        }
        for &capability in &module.capabilities {
            if let Some((name, false)) = self.feature_for(capability) {
                lacking.push(name.into());
            }
        }
        lacking.sort();
        lacking.dedup();
        lacking
    }

    /// The feature behind a capability, and whether the device has it.
    pub fn feature_for(&self, capability: Capability) -> Option<(&'static str, bool)> {
        use Capability as C;
        use vk::SubgroupFeatureFlags as Subgroup;
        let (core, v11, v12, v13) =
            (&self.core, &self.version_1_1, &self.version_1_2, &self.version_1_3);
        let subgroup = |operations| u32::from(self.subgroup_operations.contains(operations));
        let (name, present) = match capability {
            C::Float16 => ("shaderFloat16", v12.shader_float16),
            C::Float64 => ("shaderFloat64", core.shader_float64),
            C::Int8 => ("shaderInt8", v12.shader_int8),
            C::Int16 => ("shaderInt16", core.shader_int16),
            C::Int64 => ("shaderInt64", core.shader_int64),
            C::Int64Atomics => ("shaderBufferInt64Atomics", v12.shader_buffer_int64_atomics),
            C::Int64ImageEXT => {
                ("shaderImageInt64Atomics", self.image_int64.shader_image_int64_atomics)
            }
            C::StorageBuffer16BitAccess => {
                ("storageBuffer16BitAccess", v11.storage_buffer16_bit_access)
            }
            C::UniformAndStorageBuffer16BitAccess => {
                ("uniformAndStorageBuffer16BitAccess", v11.uniform_and_storage_buffer16_bit_access)
            }
            C::StoragePushConstant16 => ("storagePushConstant16", v11.storage_push_constant16),
            C::StorageInputOutput16 => ("storageInputOutput16", v11.storage_input_output16),
            C::StorageImageReadWithoutFormat => (
                "shaderStorageImageReadWithoutFormat",
                core.shader_storage_image_read_without_format | u32::from(self.minor_version >= 3),
            ),
            C::StorageImageWriteWithoutFormat => (
                "shaderStorageImageWriteWithoutFormat",
                core.shader_storage_image_write_without_format | u32::from(self.minor_version >= 3),
            ),
            C::ImageGatherExtended => {
                ("shaderImageGatherExtended", core.shader_image_gather_extended)
            }
            C::ImageCubeArray | C::SampledCubeArray => ("imageCubeArray", core.image_cube_array),
            C::MinLod => ("shaderResourceMinLod", core.shader_resource_min_lod),
            C::SparseResidency => ("shaderResourceResidency", core.shader_resource_residency),
            C::ClipDistance => ("shaderClipDistance", core.shader_clip_distance),
            C::CullDistance => ("shaderCullDistance", core.shader_cull_distance),
            C::Tessellation => ("tessellationShader", core.tessellation_shader),
            C::MeshShadingEXT => {
                ("taskShader and meshShader", self.mesh.task_shader & self.mesh.mesh_shader)
            }
            C::GeometryStreams => ("geometryStreams", self.streams.geometry_streams),
            C::StorageImageMultisample | C::ImageMSArray => {
                ("shaderStorageImageMultisample", core.shader_storage_image_multisample)
            }
            C::Geometry => ("geometryShader", core.geometry_shader),
            C::SampleRateShading | C::InterpolationFunction => {
                ("sampleRateShading", core.sample_rate_shading)
            }
            C::DrawParameters => ("shaderDrawParameters", v11.shader_draw_parameters),
            C::RuntimeDescriptorArray => ("runtimeDescriptorArray", v12.runtime_descriptor_array),
            C::UniformBufferArrayNonUniformIndexing => (
                "shaderUniformBufferArrayNonUniformIndexing",
                v12.shader_uniform_buffer_array_non_uniform_indexing,
            ),
            C::StorageBufferArrayNonUniformIndexing => (
                "shaderStorageBufferArrayNonUniformIndexing",
                v12.shader_storage_buffer_array_non_uniform_indexing,
            ),
            C::SampledImageArrayNonUniformIndexing => (
                "shaderSampledImageArrayNonUniformIndexing",
                v12.shader_sampled_image_array_non_uniform_indexing,
            ),
            C::StorageImageArrayNonUniformIndexing => (
                "shaderStorageImageArrayNonUniformIndexing",
                v12.shader_storage_image_array_non_uniform_indexing,
            ),
            C::UniformTexelBufferArrayNonUniformIndexing => (
                "shaderUniformTexelBufferArrayNonUniformIndexing",
                v12.shader_uniform_texel_buffer_array_non_uniform_indexing,
            ),
            C::StorageTexelBufferArrayNonUniformIndexing => (
                "shaderStorageTexelBufferArrayNonUniformIndexing",
                v12.shader_storage_texel_buffer_array_non_uniform_indexing,
            ),
            C::VulkanMemoryModel => ("vulkanMemoryModel", v12.vulkan_memory_model),
            C::PhysicalStorageBufferAddresses => ("bufferDeviceAddress", v12.buffer_device_address),
            C::DotProduct => (
                "shaderIntegerDotProduct",
                v13.shader_integer_dot_product | self.dot_product.shader_integer_dot_product,
            ),
            C::DemoteToHelperInvocation => (
                "shaderDemoteToHelperInvocation",
                v13.shader_demote_to_helper_invocation
                    | self.demote.shader_demote_to_helper_invocation,
            ),
            C::ComputeDerivativeGroupQuadsKHR => {
                ("computeDerivativeGroupQuads", self.derivatives.compute_derivative_group_quads)
            }
            C::ComputeDerivativeGroupLinearKHR => {
                ("computeDerivativeGroupLinear", self.derivatives.compute_derivative_group_linear)
            }
            C::GroupNonUniform => ("basic subgroup operations", subgroup(Subgroup::BASIC)),
            C::GroupNonUniformVote => ("subgroup votes", subgroup(Subgroup::VOTE)),
            C::GroupNonUniformArithmetic => ("subgroup arithmetic", subgroup(Subgroup::ARITHMETIC)),
            C::GroupNonUniformBallot => ("subgroup ballots", subgroup(Subgroup::BALLOT)),
            C::GroupNonUniformShuffle => ("subgroup shuffles", subgroup(Subgroup::SHUFFLE)),
            C::GroupNonUniformShuffleRelative => {
                ("relative subgroup shuffles", subgroup(Subgroup::SHUFFLE_RELATIVE))
            }
            C::GroupNonUniformClustered => {
                ("clustered subgroup operations", subgroup(Subgroup::CLUSTERED))
            }
            C::GroupNonUniformQuad => ("quad operations", subgroup(Subgroup::QUAD)),
            _ => return None,
        };
        Some((name, present != vk::FALSE))
    }
}
