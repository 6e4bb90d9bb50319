"""The features of a connection record, and the kernels that compute those which span connections."""
