// Boost.Compute's reduce-by-key and scan. Both sum in the type of their values.
#include <boost/compute/algorithm/inclusive_scan.hpp>
#include <boost/compute/algorithm/reduce_by_key.hpp>
#include <boost/compute/container/vector.hpp>

#include "peer.hpp"

namespace compute = boost::compute;

template <class T> static std::vector<T> fetch(const compute::vector<T> &rows, size_t count)
{
    std::vector<T> fetched(count);
    compute::copy_n(rows.begin(), count, fetched.begin());
    return fetched;
}

static void reduce_runs(const Peer &peer)
{
    compute::vector<int32_t> keys(peer.input<int32_t>("keys")), labels(keys.size());
    compute::vector<int32_t> values(peer.input<int32_t>("values")), sums(keys.size());
    size_t runs = 0;
    peer.time([&] {
        auto ends = compute::reduce_by_key(keys.begin(), keys.end(), values.begin(), labels.begin(),
                                           sums.begin());
        runs = ends.first - labels.begin();
        compute::system::finish();
    });
    peer.answer("keys", fetch(labels, runs));
    peer.answer("values", fetch(sums, runs));
}

static void scan(const Peer &peer)
{
    compute::vector<int32_t> values(peer.input<int32_t>("values")), sums(values.size());
    peer.time([&] {
        compute::inclusive_scan(values.begin(), values.end(), sums.begin());
        compute::system::finish();
    });
    peer.answer("values", fetch(sums, sums.size()));
}

int main(int argc, char **argv)
{
    Peer peer(argc, argv);
    if (peer.workload == "scan")
        scan(peer);
    else
        reduce_runs(peer);
}
