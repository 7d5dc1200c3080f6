"""Holds the code of today to what release 1.0 promised: .ci/run compatibility"""
