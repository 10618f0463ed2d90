#include "shm/codec.h"

void rj_codec_pad(struct rj_codec *codec, int64_t length)
{
    if (codec->input != NULL || length <= codec->offset) {
        return;
    }
    if (codec->output != NULL) {
        memset(codec->output + codec->offset, 0, (size_t)(length - codec->offset));
    }
    codec->offset = length;
}

void rj_codec_text(struct rj_codec *codec, struct rj_text *text)
{
    int64_t start = rj_align(codec->offset, sizeof(int32_t));
    rj_codec_pad(codec, start);
    codec->offset = start;
    rj_codec_i32(codec, &text->length);
    if (codec->input != NULL) {
        codec->is_short |= text->length < 0 || text->length > codec->length - codec->offset;
        if (codec->is_short) {
            *text = rj_text_of("");
            return;
        }
        text->bytes = (const char *)codec->input + codec->offset;
    } else if (codec->output != NULL && text->length > 0) {
        memcpy(codec->output + codec->offset, text->bytes, (size_t)text->length);
    }
    codec->offset += text->length;
}
