// The peers of bench_sets.py from NVIDIA's libraries. No timed run allocates memory.
#include <cub/cub.cuh>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/set_operations.h>

#include "thrust_peer.hpp"

using Ints = thrust::device_vector<int>;

struct Below {
    int limit;
    __host__ __device__ int operator()(int x) const
    {
        return x < limit;
    }
};

// Hands Thrust the same scratch memory on every call.
struct Scratch {
    using value_type = char;
    thrust::device_vector<char> memory = thrust::device_vector<char>(256 << 20);

    char *allocate(size_t bytes)
    {
        if (bytes > memory.size())
            throw std::bad_alloc();
        return memory.data().get();
    }
    void deallocate(char *, size_t)
    {
    }
};

static void count_if(const Peer &peer)
{
    Ints values = peer.input<int>("values"), count(1);
    auto matches = thrust::make_transform_iterator(values.data().get(), Below{500});
    time_with_scratch(peer, [&](void *scratch, size_t &bytes) {
        cub::DeviceReduce::Sum(scratch, bytes, matches, count.data().get(), int(values.size()));
    });
    peer.answer("count", std::vector<int64_t>{count[0]});
}

static void symmetric_difference(const Peer &peer)
{
    Ints a = peer.input<int>("a"), b = peer.input<int>("b"), values(a.size() + b.size());
    Scratch scratch;
    auto end = values.begin();
    peer.time([&] {
        end = thrust::set_symmetric_difference(thrust::cuda::par(scratch), a.begin(), a.end(),
                                               b.begin(), b.end(), values.begin());
    });
    peer.answer("values", fetch(values, end - values.begin()));
}

static void sort(const Peer &peer)
{
    Ints keys = peer.input<int>("keys"), sorted(keys.size());
    time_with_scratch(peer, [&](void *scratch, size_t &bytes) {
        cub::DeviceRadixSort::SortKeys(scratch, bytes, keys.data().get(), sorted.data().get(),
                                       int(keys.size()));
    });
    peer.answer("keys", fetch(sorted, sorted.size()));
}

int main(int argc, char **argv)
{
    Peer peer(argc, argv);
    if (peer.workload == "count_if")
        count_if(peer);
    else if (peer.workload == "sort")
        sort(peer);
    else
        symmetric_difference(peer);
}
