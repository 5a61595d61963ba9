"""Language detection, the benchmark's metrics and the guards around them."""
