// CUB's reduce-by-key and scan, with the 64-bit sums that clerkd gives.
#include <cub/cub.cuh>

#include "thrust_peer.hpp"

template <class Value, class Sum> static void reduce_runs(const Peer &peer)
{
    thrust::device_vector<int32_t> keys = peer.input<int32_t>("keys"), labels(keys.size()), runs(1);
    thrust::device_vector<Value> values = peer.input<Value>("values");
    thrust::device_vector<Sum> sums(keys.size());
    time_with_scratch(peer, [&](void *scratch, size_t &bytes) {
        cub::DeviceReduce::ReduceByKey(scratch, bytes, raw(keys), raw(labels), raw(values),
                                       raw(sums), raw(runs), cuda::std::plus<Sum>(),
                                       (int)keys.size());
    });
    peer.answer("keys", fetch(labels, runs[0]));
    peer.answer("values", fetch(sums, runs[0]));
}

static void scan(const Peer &peer)
{
    thrust::device_vector<int32_t> values = peer.input<int32_t>("values");
    thrust::device_vector<int64_t> sums(values.size());
    time_with_scratch(peer, [&](void *scratch, size_t &bytes) {
        cub::DeviceScan::InclusiveScanInit(scratch, bytes, raw(values), raw(sums),
                                           cuda::std::plus<>(), int64_t{0}, (int)values.size());
    });
    peer.answer("values", fetch(sums, sums.size()));
}

int main(int argc, char **argv)
{
    Peer peer(argc, argv);
    if (peer.workload == "scan")
        scan(peer);
    else if (peer.workload == "runs_float64")
        reduce_runs<double, double>(peer);
    else
        reduce_runs<int32_t, int64_t>(peer);
}
