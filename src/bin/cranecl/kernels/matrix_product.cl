// The input holds two square matrices, one after the other.
kernel void run(global const float *restrict input, global float *restrict product) {
    int size = get_global_size(0), column = get_global_id(0), row = get_global_id(1);
    global const float *left = input, *right = input + size * size;
    float sum = 0;
    for (int k = 0; k < size; k++)
        sum += left[row * size + k] * right[k * size + column];
    product[row * size + column] = sum;
}
