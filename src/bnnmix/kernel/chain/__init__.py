"""The default sampler as compiled code, which serves every size of table and network."""
