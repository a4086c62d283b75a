#include <stdint.h>

struct clef_svg;

struct clef_svg_box {
    float left, top, width, height;
};

/** Reads an SVG or SVGZ file. NULL is a failure. */
struct clef_svg *clef_svg_open(const char *path);

/** Reads the text of an SVG. NULL is a failure. */
struct clef_svg *clef_svg_parse(const char *text);

/** Why the last of those two failed on this thread. It holds until the next failure. */
const char *clef_svg_failure(void);

/** The size that the document declares. */
struct clef_svg_box clef_svg_page(const struct clef_svg *svg);

/** The bounds of what is in it. For text, those are the font's line and not the ink. */
struct clef_svg_box clef_svg_content(const struct clef_svg *svg);

/** Draws the part `view` over width x height pixels of premultiplied RGBA. */
void clef_svg_render(const struct clef_svg *svg, struct clef_svg_box view, uint32_t width, uint32_t height, uint8_t *pixels);

void clef_svg_free(struct clef_svg *svg);
