// The gather of kernels/gather_adds.asc in OpenCL. It reads the table and the indices from standard input, and prints
// the kernel's median time in seconds.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

const char* kSource = R"(
kernel void gather_adds(global const float* table, global const uint* index, global float* out, uint table_size) {
    local float tile[1024];
    const uint position = index[get_global_id(0)];
    tile[get_local_id(0)] = position < table_size ? table[position] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[get_local_id(0)] + 1.0f;
})";

void Require(bool holds, const char* problem)
{
    if (!holds) {
        std::fprintf(stderr, "%s\n", problem);
        std::exit(1);
    }
}

int main(int, char** argv)
{
    const cl_uint table_size = std::atoi(argv[1]);
    const size_t count = std::atoi(argv[2]), group = 1024;
    std::vector<float> table(table_size), out(count);
    std::vector<cl_uint> index(count);
    Require(std::fread(table.data(), 4, table_size, stdin) == table_size, "the table is short");
    Require(std::fread(index.data(), 4, count, stdin) == count, "the indices are short");

    cl_platform_id platform;
    cl_device_id device;
    Require(clGetPlatformIDs(1, &platform, nullptr) == CL_SUCCESS, "there is no OpenCL platform");
    Require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr) == CL_SUCCESS, "there is no CPU device");
    const cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    const cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
    const cl_program program = clCreateProgramWithSource(context, 1, &kSource, nullptr, nullptr);
    Require(clBuildProgram(program, 1, &device, "", nullptr, nullptr) == CL_SUCCESS, "the kernel does not build");
    const cl_kernel kernel = clCreateKernel(program, "gather_adds", nullptr);
    const cl_mem buffers[] = {
        clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4 * table_size, table.data(), nullptr),
        clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4 * count, index.data(), nullptr),
        clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4 * count, out.data(), nullptr),
    };
    for (cl_uint at = 0; at < 3; ++at) {
        clSetKernelArg(kernel, at, sizeof(cl_mem), &buffers[at]);
    }
    clSetKernelArg(kernel, 3, sizeof(table_size), &table_size);

    std::vector<double> seconds(std::atoi(argv[3]));
    for (double& time : seconds) {
        const auto start = std::chrono::steady_clock::now();
        clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &count, &group, 0, nullptr, nullptr);
        clFinish(queue);
        time = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
    clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, 4 * count, out.data(), 0, nullptr, nullptr);
    for (size_t i = 0; i < count; ++i) {
        Require(out[i] == table[index[i]] + 1.0f, "the result is wrong");
    }
    std::sort(seconds.begin(), seconds.end());
    std::printf("%g\n", seconds[seconds.size() / 2]);
}
