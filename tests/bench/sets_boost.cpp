// The peers of bench_sets.py from Boost.Compute.
#include <boost/compute/algorithm/count_if.hpp>
#include <boost/compute/algorithm/set_symmetric_difference.hpp>
#include <boost/compute/algorithm/sort.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/lambda.hpp>

#include "peer.hpp"

namespace compute = boost::compute;
using Ints = compute::vector<int>;

static std::vector<int> to_host(Ints::iterator first, Ints::iterator end)
{
    std::vector<int> copy(end - first);
    compute::copy(first, end, copy.begin());
    return copy;
}

static void count_if(const Peer &peer)
{
    Ints values(peer.input<int>("values"));
    int64_t count = 0;
    peer.time([&] { count = compute::count_if(values.begin(), values.end(), compute::_1 < 500); });
    peer.answer("count", std::vector<int64_t>{count});
}

static void symmetric_difference(const Peer &peer)
{
    Ints a(peer.input<int>("a")), b(peer.input<int>("b")), values(a.size() + b.size());
    auto end = values.begin();
    peer.time([&] {
        end = compute::set_symmetric_difference(a.begin(), a.end(), b.begin(), b.end(),
                                                values.begin());
        compute::system::finish();
    });
    peer.answer("values", to_host(values.begin(), end));
}

// It sorts in place, so each run starts with a copy.
static void sort(const Peer &peer)
{
    Ints keys(peer.input<int>("keys")), sorted(keys.size());
    peer.time([&] {
        compute::copy(keys.begin(), keys.end(), sorted.begin());
        compute::sort(sorted.begin(), sorted.end());
        compute::system::finish();
    });
    peer.answer("keys", to_host(sorted.begin(), sorted.end()));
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
