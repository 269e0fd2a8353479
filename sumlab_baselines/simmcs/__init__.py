"""SimMCS (Xie et al. 2023): candidate ranking with estimated margins, a negative example and key dropout."""
