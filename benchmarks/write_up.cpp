// The baselines in C++: the method of the contest's write-up, and a plain sweep in doubles.
//   write_up < contest-file     prints the best seat and its residue for each case
//   write_up MAX_CHAMBERS       prints the number of cases, and of those with a lead under 1e-10
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

constexpr uint64_t PRIME = 1000000009;

struct Residue {
    uint64_t value;
    Residue(uint64_t value = 0) : value(value) {}
    Residue operator+(Residue other) const {
        uint64_t sum = value + other.value;
        return sum < PRIME ? sum : sum - PRIME;
    }
    Residue operator-(Residue other) const { return *this + Residue(other.value ? PRIME - other.value : 0); }
    Residue operator*(Residue other) const { return value * other.value % PRIME; }
    Residue operator/(Residue other) const {
        Residue result = *this;
        for (uint64_t exponent = PRIME - 2; exponent; exponent >>= 1, other = other * other)
            if (exponent & 1) result = result * other;
        return result;
    }
};

// Turns the layer for others - 1 into the one for others.
template <class Number>
void close_layer(std::vector<Number>& layer, int others, int chambers, int passes) {
    int size = others + 1, step = passes % size, cycles = std::gcd(size, step), length = size / cycles;
    Number hit = Number(others) / Number(chambers), miss = Number(1) - hit;
    layer[others] = layer[0];
    layer[0] = 0;
    for (int start = 0; start < cycles; start++) {
        Number total = 0, power = 1;
        int at = start;
        for (int m = 0; m < length; m++) {
            layer[at] = hit * layer[at];
            total = total + layer[at] * power;
            power = power * miss;
            at += at + step < size ? step : step - size;
        }
        Number value = layer[start] = total / (Number(1) - power);
        for (int m = 1; m < length; m++) {
            at += at < step ? size - step : -step;
            value = layer[at] = layer[at] + miss * value;
        }
    }
}

template <class Number>
std::vector<Number> last_layer(int players, int chambers, int passes) {
    std::vector<Number> layer(players, 1);
    for (int others = 1; others < players; others++) close_layer(layer, others, chambers, passes);
    return layer;
}

void contest() {
    int count, players, chambers, passes;
    if (scanf("%d", &count) != 1) return;
    while (scanf("%d %d %d", &players, &chambers, &passes) == 3) {
        auto chances = last_layer<double>(players, chambers, passes);
        auto position = [&](int seat) { return (players - seat) % players; };
        int best = 0;
        for (int seat = 1; seat < players; seat++)
            if (chances[position(seat)] > chances[position(best)]) best = seat;
        auto residue = last_layer<Residue>(players, chambers, passes)[position(best)];
        printf("%d %llu\n", best, (unsigned long long)residue.value);
    }
}

void sweep(int max_chambers) {
    long long cases = 0, close = 0;
    for (int chambers = 2; chambers <= max_chambers; chambers++)
        for (int passes = 1; passes <= chambers; passes++) {
            std::vector<double> layer(chambers, 1);
            for (int others = 1; others < chambers; others++) {
                close_layer(layer, others, chambers, passes);
                if (others + 1 < passes) continue;
                double best = 0, second = 0;
                for (int at = 0; at <= others; at++)
                    if (layer[at] > second) {
                        second = layer[at] > best ? best : layer[at];
                        best = layer[at] > best ? layer[at] : best;
                    }
                cases++;
                close += best - second < 1e-10;
            }
        }
    printf("%lld %lld\n", cases, close);
}

int main(int count, char** arguments) { count > 1 ? sweep(atoi(arguments[1])) : contest(); }
