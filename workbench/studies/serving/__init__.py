"""The embedding-serving study: a real server under the post's four loads, and two of ours."""
