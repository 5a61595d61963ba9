"""Execute the chapters and render the book, without ever touching its sources."""
