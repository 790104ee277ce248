"""The long-run weather in the Land of Oz (Grinstead and Snell, Introduction to Probability, example 11.1)."""

from exactprob import Chain

TOMORROW = {
    "rain": {"rain": "1/2", "nice": "1/4", "snow": "1/4"},
    "nice": {"rain": "1/2", "snow": "1/2"},
    "snow": {"rain": "1/4", "nice": "1/4", "snow": "1/2"},
}

weather = Chain("rain", TOMORROW.get)
for kind, share in weather.stationary().items():
    print(kind, share)
print("mean days until it is nice:", weather.expected_steps("nice"))
