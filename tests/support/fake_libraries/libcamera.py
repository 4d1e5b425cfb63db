"""The one part of libcamera's bindings that the driver names."""


class ColorSpace:
    @staticmethod
    def Smpte170m():
        return "SMPTE170M"
