// The games of contests.py as a contestant solves them, with the order of solving worked out by hand.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

const unsigned PRIME = 998244353;

struct Residue {
    unsigned long long value;
    Residue(unsigned long long number = 0) : value(number % PRIME) {}
    Residue operator+(Residue other) const { return value + other.value; }
    Residue operator*(Residue other) const { return value * other.value; }
    // Divisors are small, so a table of inverses serves.
    Residue operator/(unsigned divisor) const {
        static std::vector<unsigned> inverses{0, 1};
        for (unsigned next = inverses.size(); next <= divisor; next++)
            inverses.push_back((PRIME - PRIME / next) * 1ULL * inverses[PRIME % next] % PRIME);
        return value * inverses[divisor];
    }
};

// A layer has the states with z full plates.
template <class Number> Number sushi(int n) {
    std::vector<std::vector<Number>> mean(n + 2, std::vector<Number>(n + 2));
    for (int z = 0; z <= n; z++)
        for (int y = 0; y + z <= n; y++)
            for (int x = 0; x + y + z <= n; x++) {
                Number total = n;
                if (y) total = total + mean[y - 1][x + 1] * y;
                if (z) total = total + mean[y + 1][x] * z;  // still the previous layer's
                if (x) total = total + mean[y][x - 1] * x;
                mean[y][x] = x + y + z ? total / (x + y + z) : 0;
            }
    return mean[0][0];
}

template <class Number> Number bugs(int n) {
    std::vector<Number> mean(n + 2), next(n + 2);
    for (int i = n; i >= 0; i--) {
        for (int j = n; j >= 0; j--) {
            int a = n - i, b = n - j;
            Number total = next[j] * (a * j) + next[j + 1] * (a * b) + n * n + mean[j + 1] * (i * b);
            mean[j] = a + b ? total / (n * n - i * j) : 0;
        }
        mean.swap(next);
    }
    return next[0];
}

double coins(int n) {
    std::vector<double> wins(n + 1);
    for (int heads = 0; heads <= n; heads++) wins[heads] = 2 * heads > n;
    for (int coin = n - 1; coin >= 0; coin--) {
        double chance = (1 + 37 * coin % 99) / 100.0;
        for (int heads = 0; heads <= coin; heads++) wins[heads] += chance * (wins[heads + 1] - wins[heads]);
    }
    return wins[0];
}

double payment(int n, int budget = 5000) {
    std::vector<std::vector<double>> best(budget + 1, std::vector<double>(1 << n));
    for (int money = 0; money <= budget; money++)
        for (int i = 0; i < n; i++) {
            int cost = 37 + 53 * i % 211, score = 100 + 271 * i % 1900;
            double chance = (5 + 37 * i % 60) / 100.0;
            for (int solved = 0; cost <= money && solved < 1 << n; solved++)
                if (!(solved >> i & 1)) {
                    auto& left = best[money - cost];
                    double mean = chance * (score + left[solved | 1 << i]) + (1 - chance) * left[solved];
                    best[money][solved] = std::max(best[money][solved], mean);
                }
        }
    return best[budget][0];
}

// The mean draws until all are seen, where coupon i comes with the chance weights[i] / all.
double coupons(const std::vector<int>& weights, int all) {
    int n = weights.size();
    std::vector<double> mean(1 << n);
    for (int seen = (1 << n) - 2; seen >= 0; seen--) {
        double total = all;
        int unseen = 0;
        for (int i = 0; i < n; i++)
            if (!(seen >> i & 1)) total += weights[i] * mean[seen | 1 << i], unseen += weights[i];
        mean[seen] = total / unseen;
    }
    return mean[0];
}

int main(int, char** arguments) {
    std::string name = arguments[1];
    int n = std::atoi(arguments[2]), all = 0;
    bool is_cards = name == "card_collector";
    std::vector<int> weights(n);
    for (int i = 0; i < n; i++) all += weights[i] = is_cards ? i + 1 : 1 + 7 * i % 10;
    if (name == "sushi_residue") std::printf("%llu\n", sushi<Residue>(n).value);
    else if (name == "bugs_residue") std::printf("%llu\n", bugs<Residue>(n).value);
    else if (name == "sushi") std::printf("%.6f\n", sushi<double>(n));
    else if (name == "bugs") std::printf("%.6f\n", bugs<double>(n));
    else if (name == "coins") std::printf("%.6f\n", coins(n));
    else if (name == "payment") std::printf("%.6f\n", payment(n));
    else std::printf("%.6f\n", coupons(weights, is_cards ? 250 : all));
}
