// Each runs as 8 by 8 work-items in groups of 4 by 4, on images of that size. `a`, `b` and `c` are new, and the last
// two are one image. `bytes` holds unsigned bytes. A comment names the kind of finding that its line must have.
#define KERNEL(name) kernel void name(read_only image2d_t set, read_only image2d_t bytes, read_only image2d_t a, \
    write_only image2d_t b, read_only image2d_t c, write_only image2d_t into_set, global float *out)
#define AT (int2)(get_global_id(0), get_global_id(1))
#define OUT out[get_global_id(1) * 8 + get_global_id(0)]
constant sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
constant sampler_t border = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
constant sampler_t linear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
constant sampler_t tiled = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
constant sampler_t tiled_texels = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;

KERNEL(two_write_one_texel) {
    write_imagef(b, AT / 2, (float4)(1, 2, get_global_id(0), 4)); // data-race
}
KERNEL(filter_in_place) {
    write_imagef(into_set, AT, read_imagef(set, edge, AT - 1)); // data-race
}
KERNEL(sum_of_unset_texels) {
    write_imagef(b, AT, read_imagef(a, edge, AT) + 1); // uninitialised
}
KERNEL(unset_texel_at_the_edge_decides) {
    if (read_imagef(a, linear, (float2)(-3, 20)).y > 0) OUT = 1; // uninitialised
}
KERNEL(unset_alpha_is_used) {
    float4 colour;
    colour.xyz = 1;
    write_imagef(b, AT, colour);
    if (read_imagef(c, AT).w > 0) OUT = 1; // uninitialised
}
KERNEL(floats_of_integers) {
    OUT = read_imagef(bytes, AT).x; // access
}
KERNEL(integers_into_floats) {
    write_imageui(b, AT, 1); // access
}
KERNEL(filter_at_integer_coordinates) {
    OUT = read_imagef(set, linear, AT).x; // access
}
KERNEL(filter_of_integers) {
    OUT = read_imageui(bytes, linear, convert_float2(AT)).x; // access
}
KERNEL(repeating_without_normalised_coordinates) {
    OUT = read_imagef(set, tiled_texels, convert_float2(AT) + 1).x; // access
}

KERNEL(all_write_one_colour) { write_imagef(b, min(AT, 2), (float4)(1, 2, 3, 4)); }
KERNEL(own_texel_in_place) { write_imagef(into_set, AT, read_imagef(set, edge, AT) * 2); }
KERNEL(unset_texels_are_copied) { write_imagef(b, AT, read_imagef(a, AT)); }
KERNEL(border_of_an_unset_image) { OUT = read_imagef(a, border, AT + 8).x + 1; }
KERNEL(unset_alpha_is_not_used) {
    float4 colour;
    colour.xyz = 1;
    write_imagef(b, AT, colour);
    if (read_imagef(c, AT).z > 0) OUT = 1;
}
KERNEL(samplers_that_suit) {
    float2 at = convert_float2(AT);
    OUT = read_imagef(set, tiled, at).x + read_imagef(set, tiled_texels, at).x + read_imageui(bytes, edge, at).x;
}
