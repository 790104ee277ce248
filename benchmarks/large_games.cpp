// Two contest problems as a contestant solves them: in doubles, with the order of solving worked out by hand.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

// The mean rolls until n plates of three pieces are empty. A layer has the states with z full plates.
double sushi(int n) {
    std::vector<std::vector<double>> mean(n + 2, std::vector<double>(n + 2));
    for (int z = 0; z <= n; z++)
        for (int y = 0; y + z <= n; y++)
            for (int x = 0; x + y + z <= n; x++) {
                double total = n;
                if (x) total += x * mean[y][x - 1];
                if (y) total += y * mean[y - 1][x + 1];
                if (z) total += z * mean[y + 1][x];  // still the previous layer's
                mean[y][x] = x + y + z ? total / (x + y + z) : 0;
            }
    return mean[0][0];
}

// The mean days until a bug is found in each of n kinds and each of n parts.
double bugs(int n) {
    std::vector<double> mean(n + 2), next(n + 2);
    for (int i = n; i >= 0; i--) {
        for (int j = n; j >= 0; j--) {
            double all = double(n) * n, a = n - i, b = n - j;
            double total = all + a * j * next[j] + i * b * mean[j + 1] + a * b * next[j + 1];
            mean[j] = i + j < 2 * n ? total / (all - double(i) * j) : 0;
        }
        mean.swap(next);
    }
    return next[0];
}

int main(int, char** arguments) {
    int n = std::atoi(arguments[2]);
    std::printf("%.6f\n", std::string(arguments[1]) == "sushi" ? sushi(n) : bugs(n));
}
