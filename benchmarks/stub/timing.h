#pragma once
#include <algorithm>
#include <cstdlib>
#include <ctime>

// The best of many rounds, in this thread's CPU time.
template <class Call> static double nanoseconds(Call call) {
    const int CALLS = 100000;
    double best = 1e9;
    for (int round = 0; round < 30; round++) {
        timespec start, end;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
        for (int i = 0; i < CALLS; i++)
            if (call()) exit(1);
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
        best = std::min(best,
                        ((end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec) / CALLS);
    }
    return best;
}
