"""RLlib Algorithms, the array EnvRunner, Learners and replay."""
