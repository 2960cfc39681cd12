// A command line for the independent dxil-spirv translator: a DXIL container in, SPIR-V out.
//
//   dxil-to-spirv [PLACEMENT]... < container > module.spv
//
// `u3:1=0:5` puts the range that starts at register u3 of space 1 at set 0, binding 5, and
// `u3:1=0:5:0:6` also puts its counter at set 0, binding 6. The classes are b, t, u and s. Every range
// needs a placement. Structured and byte-address buffers and counters become storage buffers.
// `TEXCOORD1=2` gives a vertex input its location; without one it is the input's register.

#include <cstdio>
#include <map>
#include <string>
#include <strings.h>
#include <tuple>
#include <vector>

#include "dxil_spirv_c.h"
#include "module.hpp"

// The Shader Model 5 half of the translator is not built; a container that needs it fails to parse.
namespace LLVMBC {
Module *parseDXBCIR(LLVMContext &, dxbc_spv::ir::Builder &) { return nullptr; }
Module *parseDXBCBinary(LLVMContext &, const void *, size_t) { return nullptr; }
} // namespace LLVMBC

namespace {

struct Placement {
    unsigned set, binding, counter_set, counter_binding;
    bool has_counter;
};

std::map<std::tuple<char, unsigned, unsigned>, Placement> placements;
std::map<std::string, unsigned> vertex_locations;

bool parse_argument(const char *argument) {
    char register_class, semantic[128];
    unsigned index, space, location;
    Placement place = {};
    int fields = sscanf(argument, "%c%u:%u=%u:%u:%u:%u", &register_class, &index, &space, &place.set, &place.binding,
                        &place.counter_set, &place.counter_binding);
    if (fields == 5 || fields == 7) {
        place.has_counter = fields == 7;
        placements[{register_class, index, space}] = place;
        return true;
    }
    if (sscanf(argument, "%127[^=:]=%u", semantic, &location) != 2)
        return false;
    vertex_locations[semantic] = location;
    return true;
}

const Placement *place_range(char register_class, const dxil_spv_d3d_binding &range, dxil_spv_vulkan_binding &out) {
    auto found = placements.find({register_class, range.register_index, range.register_space});
    if (found == placements.end()) {
        fprintf(stderr, "no placement for %c%u:%u\n", register_class, range.register_index, range.register_space);
        return nullptr;
    }
    out = {};
    out.set = found->second.set;
    out.binding = found->second.binding;
    if (range.kind == DXIL_SPV_RESOURCE_KIND_RAW_BUFFER || range.kind == DXIL_SPV_RESOURCE_KIND_STRUCTURED_BUFFER)
        out.descriptor_type = DXIL_SPV_VULKAN_DESCRIPTOR_TYPE_SSBO;
    return &found->second;
}

dxil_spv_bool place_read_only(void *, const dxil_spv_d3d_binding *range, dxil_spv_srv_vulkan_binding *out) {
    *out = {};
    return place_range('t', *range, out->buffer_binding) != nullptr;
}

dxil_spv_bool place_writable(void *, const dxil_spv_uav_d3d_binding *range, dxil_spv_uav_vulkan_binding *out) {
    *out = {};
    const Placement *place = place_range('u', range->d3d_binding, out->buffer_binding);
    if (!place)
        return false;
    if (range->has_counter && !place->has_counter) {
        fprintf(stderr, "no placement for the counter of u%u\n", range->d3d_binding.register_index);
        return false;
    }
    out->counter_binding.set = place->counter_set;
    out->counter_binding.binding = place->counter_binding;
    out->counter_binding.descriptor_type = DXIL_SPV_VULKAN_DESCRIPTOR_TYPE_SSBO;
    return true;
}

dxil_spv_bool place_constants(void *, const dxil_spv_d3d_binding *range, dxil_spv_cbv_vulkan_binding *out) {
    *out = {};
    return place_range('b', *range, out->vulkan.uniform_binding) != nullptr;
}

dxil_spv_bool place_sampler(void *, const dxil_spv_d3d_binding *range, dxil_spv_vulkan_binding *out) {
    return place_range('s', *range, *out) != nullptr;
}

dxil_spv_bool place_vertex_input(void *, const dxil_spv_d3d_vertex_input *input, dxil_spv_vulkan_vertex_input *out) {
    std::string name = input->semantic + std::to_string(input->semantic_index);
    out->location = input->start_row;
    for (const auto &[semantic, location] : vertex_locations)
        if (strcasecmp(semantic.c_str(), name.c_str()) == 0)
            out->location = location;
    return true;
}

// Describes lavapipe to the translator.
void set_options(dxil_spv_converter converter) {
    auto add = [converter](auto option) { dxil_spv_converter_add_option(converter, &option.base); };
    add(dxil_spv_option_ssbo_alignment{{DXIL_SPV_OPTION_SSBO_ALIGNMENT}, 1});
    add(dxil_spv_option_typed_uav_read_without_format{{DXIL_SPV_OPTION_TYPED_UAV_READ_WITHOUT_FORMAT}, true});
    add(dxil_spv_option_shader_demote_to_helper{{DXIL_SPV_OPTION_SHADER_DEMOTE_TO_HELPER}, true});
    add(dxil_spv_option_scalar_block_layout{{DXIL_SPV_OPTION_SCALAR_BLOCK_LAYOUT}, true, false});
    add(dxil_spv_option_storage_input_output_16bit{{DXIL_SPV_OPTION_STORAGE_INPUT_OUTPUT_16BIT}, false});
    add(dxil_spv_option_compute_shader_derivatives{{DXIL_SPV_OPTION_COMPUTE_SHADER_DERIVATIVES}, false, true});
    add(dxil_spv_option_compute_shader_derivatives_quad{{DXIL_SPV_OPTION_COMPUTE_SHADER_DERIVATIVES_QUAD}, true});
}

int fail(const char *message) {
    fprintf(stderr, "dxil-to-spirv: %s\n", message);
    return 1;
}

} // namespace

int main(int argument_count, char **arguments) {
    for (int index = 1; index < argument_count; index++)
        if (!parse_argument(arguments[index]))
            return fail("usage: dxil-to-spirv [u3:1=SET:BINDING[:SET:BINDING] | SEMANTIC0=LOCATION]... < IN > OUT");

    std::vector<char> container;
    char chunk[4096];
    while (size_t length = fread(chunk, 1, sizeof chunk, stdin))
        container.insert(container.end(), chunk, chunk + length);

    dxil_spv_parsed_blob blob;
    dxil_spv_converter converter;
    dxil_spv_compiled_spirv module;
    if (dxil_spv_parse_dxil_blob(container.data(), container.size(), &blob) != DXIL_SPV_SUCCESS ||
        dxil_spv_create_converter(blob, &converter) != DXIL_SPV_SUCCESS)
        return fail("the input is not a DXIL container");
    dxil_spv_converter_set_srv_remapper(converter, place_read_only, nullptr);
    dxil_spv_converter_set_uav_remapper(converter, place_writable, nullptr);
    dxil_spv_converter_set_cbv_remapper(converter, place_constants, nullptr);
    dxil_spv_converter_set_sampler_remapper(converter, place_sampler, nullptr);
    dxil_spv_converter_set_vertex_input_remapper(converter, place_vertex_input, nullptr);
    set_options(converter);
    if (dxil_spv_converter_run(converter) != DXIL_SPV_SUCCESS ||
        dxil_spv_converter_get_compiled_spirv(converter, &module) != DXIL_SPV_SUCCESS)
        return fail("the translation failed");
    if (fwrite(module.data, 1, module.size, stdout) != module.size || fflush(stdout) != 0)
        return fail("cannot write the module");
    return 0;
}
