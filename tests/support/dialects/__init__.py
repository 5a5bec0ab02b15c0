"""The model APIs that only tests need. Each module satisfies `changeover.demo.exchange.Dialect`."""
