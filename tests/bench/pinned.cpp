// Prints how many GB/s go from pinned memory to the default OpenCL device.
#include <boost/compute/core.hpp>
#include <chrono>
#include <cstdio>
#include <cstring>

namespace compute = boost::compute;

int main()
{
    const size_t bytes = size_t(1) << 29;
    compute::command_queue queue = compute::system::default_queue();
    compute::buffer pinned(queue.get_context(), bytes, CL_MEM_ALLOC_HOST_PTR);
    compute::buffer target(queue.get_context(), bytes);
    void *host = queue.enqueue_map_buffer(pinned, CL_MAP_WRITE, 0, bytes);
    std::memset(host, 1, bytes);
    double best = 0;
    for (int run = 0; run < 5; run++) {
        auto started = std::chrono::steady_clock::now();
        queue.enqueue_write_buffer(target, 0, bytes, host);
        std::chrono::duration<double> taken = std::chrono::steady_clock::now() - started;
        best = std::max(best, bytes / taken.count() / 1e9);
    }
    std::printf("%f\n", best);
}
