/* What the vendors' headers need of OpenGL's. */
typedef unsigned int GLuint, GLenum;
