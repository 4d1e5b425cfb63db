"""The upper layer of the layered HMM: what the lower tasks report -> what is going on in the office."""
