// What the peers built on CUB and Thrust share.
#pragma once

#include <thrust/device_vector.h>

#include "peer.hpp"

template <class T> static T *raw(thrust::device_vector<T> &rows)
{
    return thrust::raw_pointer_cast(rows.data());
}

template <class T> static std::vector<T> fetch(const thrust::device_vector<T> &rows, size_t count)
{
    std::vector<T> fetched(count);
    thrust::copy_n(rows.begin(), count, fetched.begin());
    return fetched;
}

// CUB sizes its scratch memory in a first call, without any.
template <class Call> static void time_with_scratch(const Peer &peer, Call call)
{
    size_t bytes = 0;
    call(nullptr, bytes);
    thrust::device_vector<char> scratch(bytes);
    peer.time([&] { call(raw(scratch), bytes); });
}
