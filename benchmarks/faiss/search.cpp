// Build an index on the CPU and on the GPU, search both, and compare what they find.
// search FACTORY l2|ip NEIGHBOURS
#include <faiss/IndexIVF.h>
#include <faiss/gpu/GpuCloner.h>
#include <faiss/gpu/StandardGpuResources.h>
#include <faiss/index_factory.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

namespace {

constexpr int WIDTH = 32, STORED = 3000, QUERIES = 6, PROBES = 6;
// Both sides sum 32 products in single precision, in different orders.
constexpr float TOLERANCE = 1e-4f;

std::vector<float> random_vectors(int count, unsigned seed) {
    std::mt19937 random(seed);
    std::vector<float> values(count * WIDTH);
    for (float& value : values) value = std::ldexp(float(random() >> 8), -23) - 1;
    return values;
}

struct Found {
    std::vector<float> distances;
    std::vector<faiss::idx_t> labels;

    Found(const faiss::Index& index, const std::vector<float>& queries, int count)
        : distances(QUERIES * count), labels(QUERIES * count) {
        index.search(QUERIES, queries.data(), count, distances.data(), labels.data());
    }
};

// Close neighbours may change places, so each must have its own distance and that of its rank.
float largest_error(const Found& all, const Found& nearest, int count) {
    float largest = 0;
    for (int query = 0; query < QUERIES; query++) {
        std::map<faiss::idx_t, float> unused;
        for (int at = query * STORED; at < (query + 1) * STORED; at++)
            if (all.labels[at] >= 0) unused[all.labels[at]] = all.distances[at];
        for (int rank = 0; rank < count; rank++) {
            float distance = nearest.distances[query * count + rank];
            auto own = unused.extract(nearest.labels[query * count + rank]);
            if (!own || !std::isfinite(distance)) return INFINITY;
            largest = std::max({largest, std::abs(distance - own.mapped()),
                                std::abs(distance - all.distances[query * STORED + rank])});
        }
    }
    return largest;
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 4) return 2;
    auto metric = argv[2] == std::string("l2") ? faiss::METRIC_L2 : faiss::METRIC_INNER_PRODUCT;
    int count = std::stoi(argv[3]);
    auto stored = random_vectors(STORED, 1), queries = random_vectors(QUERIES, 2);

    std::unique_ptr<faiss::Index> cpu(faiss::index_factory(WIDTH, argv[1], metric));
    cpu->train(STORED, stored.data());
    if (auto* lists = dynamic_cast<faiss::IndexIVF*>(cpu.get())) lists->nprobe = PROBES;
    faiss::gpu::StandardGpuResources resources;
    resources.setTempMemory(16 << 20);
    resources.setPinnedMemory(0);
    std::unique_ptr<faiss::Index> gpu(faiss::gpu::index_cpu_to_gpu(&resources, 0, cpu.get()));
    cpu->add(STORED, stored.data());
    gpu->add(STORED, stored.data());

    float error = largest_error(Found(*cpu, queries, STORED), Found(*gpu, queries, count), count);
    std::printf("%g\n", error);
    return error > TOLERANCE;
}
