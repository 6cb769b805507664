/* What the vendors' headers need of VDPAU's. */
typedef unsigned int VdpDevice, VdpVideoSurface, VdpOutputSurface;
typedef int VdpGetProcAddress(VdpDevice, unsigned int, void **);
