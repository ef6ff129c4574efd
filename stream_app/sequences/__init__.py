"""Frequent sequences under the constraints of cSPADE (Zaki, 2000)."""
