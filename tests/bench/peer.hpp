// What every peer program shares. peers.py runs one as `PEER FOLDER WORKLOAD`; it reads its inputs
// from raw files in the folder, writes its answer there, and prints its median time in ms.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

class Peer
{
  public:
    Peer(int argc, char **argv)
    {
        if (argc != 3)
            throw std::invalid_argument("usage: PEER FOLDER WORKLOAD");
        folder = argv[1];
        workload = argv[2];
    }

    template <class T> std::vector<T> input(const char *name) const
    {
        std::vector<T> rows(std::filesystem::file_size(folder / name) / sizeof(T));
        std::ifstream file(folder / name, std::ios::binary);
        if (!file.read(reinterpret_cast<char *>(rows.data()), rows.size() * sizeof(T)))
            throw std::runtime_error(std::string("cannot read ") + name);
        return rows;
    }

    template <class T> void answer(const char *name, const std::vector<T> &rows) const
    {
        std::ofstream file(folder / ("answer." + std::string(name)), std::ios::binary);
        if (!file.write(reinterpret_cast<const char *>(rows.data()), rows.size() * sizeof(T))
                 .flush())
            throw std::runtime_error(std::string("cannot write ") + name);
    }

    // Times work on the device after a warm-up. With Boost.Compute, `work` ends in queue.finish().
    template <class Work> void time(Work work) const
    {
        std::vector<double> times;
        for (int run = 0; run <= RUNS; run++)
            times.push_back(milliseconds(work));
        std::sort(times.begin() + 1, times.end());
        std::printf("%f\n", times[1 + RUNS / 2]);
    }

    std::string workload;

  private:
    static constexpr int RUNS = 5;
    std::filesystem::path folder;

    template <class Work> static double milliseconds(Work work)
    {
#ifdef __CUDACC__
        cudaEvent_t start, end;
        float elapsed = 0;
        cudaEventCreate(&start);
        cudaEventCreate(&end);
        cudaEventRecord(start);
        work();
        cudaEventRecord(end);
        if (cudaEventSynchronize(end) || cudaEventElapsedTime(&elapsed, start, end))
            throw std::runtime_error(cudaGetErrorString(cudaGetLastError()));
        cudaEventDestroy(start);
        cudaEventDestroy(end);
        return elapsed;
#else
        auto start = std::chrono::steady_clock::now();
        work();
        return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
            .count();
#endif
    }
};
